// A scrolling list of equal lines, of which only those on screen exist.
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useSize } from './controls';

/** Browsers cap an element's height, Firefox at 17 million pixels. Longer lists scale their scroll bar. */
const MAX_HEIGHT = 4_000_000;
const OVERSCAN = 6;

interface Props {
  count: number;
  lineHeight: number;
  /** Must give its element a key. */
  renderLine: (line: number) => JSX.Element;
  /** Whenever `reason` changes, `line` is brought on screen. */
  reveal?: { line: number | null | undefined; reason: unknown };
  role: 'tree' | 'listbox';
  label: string;
  activeId?: string;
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
  // `offset` is in the whole list's pixels and `scrollTop` in the element's; they differ only beyond MAX_HEIGHT.
  const [position, setPosition] = useState({ offset: 0, scrollTop: 0 });
  const revealed = useRef<unknown>();
  const fullHeight = count * lineHeight;
  const maxOffset = Math.max(0, fullHeight - height);
  const ratio = fullHeight > MAX_HEIGHT ? maxOffset / (MAX_HEIGHT - height) : 1;
  const offset = Math.min(position.offset, maxOffset);
  const scrollTop = ratio === 1 ? offset : position.scrollTop;

  function moveTo(wanted: number): void {
    if (!scroller.current) return;
    const next = Math.max(0, Math.min(maxOffset, wanted));
    scroller.current.scrollTop = next / ratio;
    setPosition({ offset: next, scrollTop: scroller.current.scrollTop });
  }

  useLayoutEffect(() => {
    if (typeof reveal?.line !== 'number' || height === 0 || revealed.current === reveal.reason) return;
    revealed.current = reveal.reason;
    const top = reveal.line * lineHeight;
    const hiddenBy = Math.max(offset - top, top + lineHeight - offset - height);
    if (hiddenBy > 1.5 * lineHeight) moveTo(lineHeight * Math.round((top - height / 2) / lineHeight));
    else if (hiddenBy > 0) moveTo(top < offset ? top : top + lineHeight - height);
  });

  function onScroll({ currentTarget }: JSX.TargetedEvent<HTMLDivElement>): void {
    const now = currentTarget.scrollTop;
    setPosition((old) => (old.scrollTop === now ? old : { offset: now * ratio, scrollTop: now }));
  }

  // A scaled scroll bar would make the wheel skip lines.
  function onWheel(event: WheelEvent): void {
    event.preventDefault();
    moveTo(offset + event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : lineHeight));
  }

  const first = Math.max(0, Math.floor(offset / lineHeight) - OVERSCAN);
  const end = Math.min(count, Math.ceil((offset + height) / lineHeight) + OVERSCAN);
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
        <div style={{ top: scrollTop + first * lineHeight - offset, gridAutoRows: `${lineHeight}px` }}>
          {Array.from({ length: Math.max(0, end - first) }, (_, at) => renderLine(first + at))}
        </div>
      </div>
    </div>
  );
}
