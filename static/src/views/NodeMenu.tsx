// The menu that a right click on a node opens. It acts on the selection, which that click also sets.
import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { t } from '../i18n';
import { pick, unmatchSelected } from '../state/matching';
import { detail, goToPartner, goUpstream, selected } from '../state/selection';
import { graph, single } from '../state/session';
import { copyText } from '../state/toast';
import { goToPeer, peers, traceBack } from '../state/trace';
import { linkToView } from '../state/view';

const LISTED_PEERS = 4;

const menuAt = signal<{ x: number; y: number } | null>(null);

export function openNodeMenu(event: MouseEvent): void {
  event.preventDefault();
  menuAt.value = { x: event.clientX, y: event.clientY };
}

interface Item {
  label: string;
  shortcut: string;
  run: () => unknown;
  disabled?: boolean;
}

function items(): Item[] {
  const ref = selected.value;
  const node = detail.state.value.value;
  if (!ref) return [];
  const unpaired = !node?.row.rule;
  const partner = [{ label: t().goToPartner, shortcut: 'O', run: goToPartner, disabled: unpaired }];
  const editing = [
    { label: t().pickAs[ref.side], shortcut: 'M', run: () => pick(ref) },
    { label: t().unmatch, shortcut: 'U', run: () => unmatchSelected(false), disabled: unpaired },
    { label: t().unmatchAll, shortcut: '⇧U', run: () => unmatchSelected(true), disabled: unpaired },
  ];
  return [
    ...(single.value ? [] : partner),
    { label: t().producer, shortcut: 'P', run: goUpstream },
    ...peers()
      .filter((peer, at, all) => all.findIndex(({ rank }) => rank === peer.rank) === at)
      .slice(0, LISTED_PEERS)
      .map((peer, at) => ({
        label: t().job.goToPeer(peer.rank),
        shortcut: at ? '' : 'Q',
        run: () => goToPeer(peer),
      })),
    { label: t().traceBack, shortcut: 'T', run: traceBack, disabled: !node?.cause },
    ...(graph.value?.editor ? editing : []),
    { label: t().copyName, shortcut: 'Y', run: () => copyText(ref.node) },
    { label: t().copyLink, shortcut: '⇧Y', run: () => copyText(linkToView()) },
  ];
}

function Menu({ x, y }: { x: number; y: number }): JSX.Element {
  const menu = useRef<HTMLDivElement>(null);
  const close = () => (menuAt.value = null);

  useLayoutEffect(() => {
    const element = menu.current;
    if (!element) return;
    element.style.left = `${Math.min(x, innerWidth - element.offsetWidth - 8)}px`;
    element.style.top = `${Math.min(y, innerHeight - element.offsetHeight - 8)}px`;
    element.focus();
  }, [x, y]);

  function onKeyDown(event: JSX.TargetedKeyboardEvent<HTMLDivElement>): void {
    if (/^(Escape|\S)$/.test(event.key)) close();
    if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
    const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>('button:enabled')];
    const at = buttons.indexOf(event.target as HTMLElement);
    buttons.at(event.key === 'ArrowDown' ? (at + 1) % buttons.length : Math.max(at, 0) - 1)?.focus();
  }

  return (
    <div
      ref={menu}
      class="menu"
      role="menu"
      tabIndex={-1}
      onKeyDown={onKeyDown}
      onClick={close}
      onFocusOut={(event) => event.currentTarget.contains(event.relatedTarget as Node | null) || close()}
    >
      {items().map(({ label, shortcut, run, disabled }) => (
        <button type="button" role="menuitem" disabled={disabled} onClick={run}>
          <span class="spring">{label}</span>
          {shortcut && <kbd aria-hidden="true">{shortcut}</kbd>}
        </button>
      ))}
    </div>
  );
}

export function NodeMenu(): JSX.Element | null {
  return menuAt.value && <Menu {...menuAt.value} />;
}
