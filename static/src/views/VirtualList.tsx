// A scrolling list of equal lines, of which only those on screen exist.
import { Fragment, type JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useSize } from './controls';

/** Browsers cap an element's height, Firefox at 17 million pixels. Longer lists scale their scroll bar. */
const MAX_HEIGHT = 4_000_000;
const OVERSCAN = 5;

interface Props {
  count: number;
  lineHeight: number;
  renderLine: (line: number) => JSX.Element;
  /** Whenever `reason` changes, `line` is brought on screen. */
  reveal?: { line: number | null | undefined; reason: unknown };
  role: 'tree' | 'listbox';
  label: string;
  activeId?: string;
}

/** A line just out of sight is nudged in; one further away is put in the middle. */
function offsetToShow(top: number, lineHeight: number, offset: number, height: number): number {
  const hiddenBy = Math.max(offset - top, top + lineHeight - offset - height);
  if (hiddenBy <= 0) return offset;
  if (hiddenBy > 1.5 * lineHeight) return lineHeight * Math.round((top - height / 2) / lineHeight);
  return top < offset ? top : top + lineHeight - height;
}

export function VirtualList({
  count,
  lineHeight,
  renderLine,
  reveal,
  role,
  label,
  activeId,
}: Props): JSX.Element {
  const [scroller, { height }] = useSize<HTMLDivElement>();
  const [, redraw] = useState({});
  // `offset` is in the whole list's pixels, which differ from the element's only beyond MAX_HEIGHT. It is moved
  // while rendering, so that a jump never builds the lines at the old place first.
  const at = useRef({ offset: 0, scrollTop: 0, first: 0, anchor: 0, revealed: undefined as unknown }).current;
  const fullHeight = count * lineHeight;
  const maxOffset = Math.max(0, fullHeight - height);
  const ratio = fullHeight > MAX_HEIGHT ? maxOffset / (MAX_HEIGHT - height) : 1;

  if (typeof reveal?.line === 'number' && height > 0 && at.revealed !== reveal.reason) {
    at.revealed = reveal.reason;
    at.offset = offsetToShow(reveal.line * lineHeight, lineHeight, at.offset, height);
  }
  const offset = (at.offset = Math.max(0, Math.min(at.offset, maxOffset)));
  const scrollTop = offset / ratio;

  useLayoutEffect(() => {
    if (!scroller.current || Math.abs(at.scrollTop - scrollTop) < 0.01) return;
    scroller.current.scrollTop = scrollTop;
    at.scrollTop = scroller.current.scrollTop;
  }, [at, scroller, scrollTop]);

  function onScroll({ currentTarget }: JSX.TargetedEvent<HTMLDivElement>): void {
    if (currentTarget.scrollTop === at.scrollTop) return;
    at.scrollTop = currentTarget.scrollTop;
    at.offset = at.scrollTop * ratio;
    redraw({});
  }

  // A scaled scroll bar would make the wheel skip lines.
  function onWheel(event: WheelEvent): void {
    event.preventDefault();
    at.offset += event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : lineHeight);
    redraw({});
  }

  const first = Math.max(0, Math.floor(offset / lineHeight) - OVERSCAN);
  const end = Math.min(count, Math.ceil((offset + height) / lineHeight) + OVERSCAN);
  // Keys move along with a jump, so that it fills the same elements anew, which is faster than building others.
  if (Math.abs(first - at.first) > (end - first) / 2) at.anchor += first - at.first;
  at.first = first;
  const keyed = (line: number) => <Fragment key={line - at.anchor}>{renderLine(line)}</Fragment>;
  return (
    <div
      ref={scroller}
      class="virtual"
      role={role}
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={activeId}
      onScroll={onScroll}
      onWheel={ratio > 1 ? onWheel : undefined}
    >
      <div class="virtual-extent" style={{ height: Math.min(fullHeight, MAX_HEIGHT) }}>
        <div
          style={{
            top: Math.round(scrollTop) + first * lineHeight - Math.round(offset),
            gridAutoRows: `${lineHeight}px`,
          }}
        >
          {Array.from({ length: Math.max(0, end - first) }, (_, line) => keyed(first + line))}
        </div>
      </div>
    </div>
  );
}
