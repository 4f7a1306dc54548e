// Small parts that many views share.
import type { Signal } from '@preact/signals';
import type { ComponentChildren, JSX, RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { SourceError } from '../data/source';
import type { NodeBrief } from '../data/types';
import { describeError, t } from '../i18n';
import { nameParts } from '../model/format';
import type { Size } from '../model/layout';
import type { Plot } from '../model/plot';
import { refresh } from '../state/session';
import { Icon, type IconName } from './icons';

export function useSize<Target extends Element>(): [RefObject<Target>, Size] {
  const ref = useRef<Target>(null);
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = element;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, size];
}

/** Follows the pointer that went down in `start` until it is released, also outside the window. */
export function drag(start: PointerEvent, onMove: (event: PointerEvent) => void, onEnd?: () => void): void {
  if (start.button !== 0) return;
  const done = new AbortController();
  const finish = () => {
    done.abort();
    onEnd?.();
  };
  addEventListener('pointermove', onMove, { signal: done.signal });
  addEventListener('pointerup', finish, { signal: done.signal });
  addEventListener('pointercancel', finish, { signal: done.signal });
}

/** A dialog's ref. */
export function showModal(dialog: HTMLDialogElement | null): void {
  // A ref is set before its element is in the document.
  queueMicrotask(() => dialog?.showModal());
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  /** The key that does the same. */
  shortcut?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick: () => unknown;
}

export function IconButton({
  icon,
  label,
  shortcut,
  pressed,
  disabled,
  onClick,
}: IconButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class="icon-button"
      title={shortcut ? `${label} (${shortcut})` : label}
      aria-label={label}
      aria-pressed={pressed}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

interface SwitchProps {
  label: string;
  title?: string;
  on: boolean;
  onChange: (on: boolean) => void;
}

export function Switch({ label, title, on, onChange }: SwitchProps): JSX.Element {
  return (
    <label class="switch" title={title}>
      <input
        type="checkbox"
        role="switch"
        checked={on}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [value: Value, text: string])[];
  onChange: (value: Value) => void;
}

export function Select<Value>({ label, value, options, onChange }: ChoiceProps<Value>): JSX.Element {
  return (
    <select
      aria-label={label}
      value={options.findIndex(([each]) => each === value)}
      onChange={({ currentTarget }) => {
        const option = options[currentTarget.selectedIndex];
        if (option) onChange(option[0]);
      }}
    >
      {options.map(([, text], at) => (
        <option value={at}>{text}</option>
      ))}
    </select>
  );
}

interface TabsProps<Value> {
  kind: 'tabs' | 'segments';
  value: Value;
  options: readonly (readonly [value: Value, content: ComponentChildren])[];
  onChange: (value: Value) => void;
}

export function Tabs<Value>({ kind, value, options, onChange }: TabsProps<Value>): JSX.Element {
  return (
    <div class={kind} role="tablist">
      {options.map(([each, content]) => (
        <button type="button" role="tab" aria-selected={each === value} onClick={() => onChange(each)}>
          {content}
        </button>
      ))}
    </div>
  );
}

/** Text whose end matters most. */
export function CutStart({ children, title }: { children: ComponentChildren; title?: string }): JSX.Element {
  return (
    <span class="cut-start" title={title}>
      <bdi dir="ltr">{children}</bdi>
    </span>
  );
}

interface NodeNameProps {
  node: NodeBrief;
  parentPath?: string;
  /** In a narrow list, a module goes without its class. */
  narrow?: boolean;
}

/** A name that does not fit keeps its end, which tells one call from the next. */
export function NodeName({ node, parentPath, narrow }: NodeNameProps): JSX.Element {
  const { before, main, after } = nameParts(node, parentPath);
  const [end = ''] = /(\.\d+)?\.(forward|backward|parameters_grad)(\.\d+)?$/.exec(after) ?? [];
  return (
    <span class="name" title={node.name}>
      <span class={narrow || before || main.length > after.length ? 'cut-start' : undefined}>
        <bdi dir="ltr">
          {before}
          <b>{main}</b>
          {narrow && node.path ? '' : after.slice(0, after.length - end.length)}
        </bdi>
      </span>
      {end}
    </span>
  );
}

export function OverflowTag({ node }: { node: NodeBrief }): JSX.Element | null {
  if (!node.overflow) return null;
  return (
    <span class="tag" data-overflow={node.overflow} title={t().overflowHelp[node.overflow]}>
      ∞ {t().overflow[node.overflow]}
    </span>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <div class="empty">{children}</div>;
}

export function Loading({ text = t().loading }: { text?: string }): JSX.Element {
  return (
    <div class="empty loading" role="status">
      <span class="spinner" />
      {text}
    </div>
  );
}

export function Failure({ error }: { error: unknown }): JSX.Element {
  return (
    <div class="empty" role="alert">
      <p>{describeError(error)}</p>
      {error instanceof SourceError && error.failure === 'unreachable' && (
        <button type="button" class="button" onClick={() => refresh()}>
          {t().retry}
        </button>
      )}
    </div>
  );
}

interface SplitProps {
  direction: 'row' | 'column';
  /** Of the first child. */
  share: Signal<number>;
  children: [ComponentChildren, ComponentChildren];
}

/** Two children with a splitter between them. */
export function Split({ direction, share, children: [first, second] }: SplitProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const across = direction === 'row';
  const setShare = (value: number) => (share.value = Math.max(0.12, Math.min(0.88, value)));

  function follow({ clientX, clientY }: PointerEvent): void {
    const box = frame.current?.getBoundingClientRect();
    if (box) setShare(across ? (clientX - box.left) / box.width : (clientY - box.top) / box.height);
  }

  function nudge({ key }: KeyboardEvent): void {
    if (key.startsWith('Arrow')) setShare(share.value + (/Right|Down/.test(key) ? 0.02 : -0.02));
  }

  return (
    <div ref={frame} class={`split ${direction}`}>
      <div class="split-first" style={{ flexBasis: `${share.value * 100}%` }}>
        {first}
      </div>
      <div
        role="separator"
        tabIndex={0}
        aria-label={t().resize}
        aria-orientation={across ? 'vertical' : 'horizontal'}
        aria-valuenow={Math.round(share.value * 100)}
        onKeyDown={nudge}
        onPointerDown={(event) => {
          event.preventDefault();
          drag(event, follow);
        }}
      />
      <div class="split-second">{second}</div>
    </div>
  );
}

interface SheetProps {
  title: string;
  /** A class, for a sheet with a look of its own. */
  kind?: string;
  note?: string;
  /** Controls for the header. */
  tools?: ComponentChildren;
  onClose: () => void;
  children: ComponentChildren;
}

export function Sheet({ title, kind = '', note, tools, onClose, children }: SheetProps): JSX.Element {
  return (
    <dialog
      ref={showModal}
      class={`sheet ${kind}`}
      aria-label={title}
      onClose={onClose}
      onClick={(event) => event.target === event.currentTarget && onClose()}
    >
      <div tabIndex={-1} autofocus>
        <header>
          <h2>{title}</h2>
          <code class="spring">{note}</code>
          {tools}
          <IconButton icon="close" label={t().close} onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

/** A chart's grid lines, with their labels. */
export function Ticks({ plot }: { plot: Pick<Plot, 'ticks' | 'left' | 'right'> }): JSX.Element {
  return (
    <>
      {plot.ticks.map(({ y, label }) => (
        <g class="tick">
          <path d={`M${plot.left} ${Math.round(y) + 0.5}H${plot.right}`} />
          <text x={plot.left - 8} y={y}>
            {label}
          </text>
        </g>
      ))}
    </>
  );
}
