// The selected node, and the ways of going to another.
import { batch, computed, signal } from '@preact/signals';
import { type Key, keyOf, otherSide, refOfRow, samePlace } from '../data/address';
import type { NodeRef, Place, Row, Side, Suspect } from '../data/types';
import { t } from '../i18n';
import { resource } from './resource';
import { completeView, graph, summary, treeFilter } from './session';
import { say } from './toast';
import { type ViewChange, changeView, navigate, view } from './view';

export const selected = computed<NodeRef | null>(() =>
  view.node.value ? { side: view.side.value, node: view.node.value } : null,
);

export const detail = resource(
  () => selected.value && graph.value && graph.value.node(selected.value, treeFilter.value),
);

/** Counts the moves after which the selection should be brought into the middle. */
export const jumps = signal(0);

/** A call that only the target recomputes shows its original's golden node, so only its target names that row. */
export function refInRow(row: Row, side: Side): NodeRef {
  return refOfRow(row, row.rule === 'recomputed' ? 'target' : side);
}

export function isSelected(row: Row): boolean {
  const { side, node } = refInRow(row, view.side.value);
  return side === view.side.value && node === view.node.value;
}

export function isHere(place: Place): boolean {
  return graph.value !== null && samePlace(place, graph.value.place);
}

/** What describes one step and rank, and means nothing in another. */
const FRESH_GRAPH: ViewChange = {
  micro: undefined,
  open: [],
  from: undefined,
  to: undefined,
  trace: '',
  traceStep: undefined,
  traceRank: undefined,
  pickTarget: '',
  pickGolden: '',
};
export const FRESH_CAMERAS: ViewChange = { page: [], targetCamera: '', goldenCamera: '' };

/** Selects a node that may be anywhere. Modules that were open only to show the last one close again. */
export function jumpTo({ side, node }: NodeRef, place?: Place, also?: ViewChange): void {
  const move = place && !isHere(place) ? { ...FRESH_GRAPH, step: place.step, rank: place.rank } : {};
  batch(() => {
    navigate({ ...move, ...FRESH_CAMERAS, side, node, ...also });
    jumps.value++;
  });
}

export function jumpToTarget(node: string, place?: Place): void {
  jumpTo({ side: 'target', node }, place);
}

/** Selects a node on screen. `shownOpen` are the open modules, which stay so: nothing moves under the pointer. */
export function selectShown({ side, node }: NodeRef, shownOpen: Iterable<Key>): void {
  changeView({ side, node, open: [...new Set([...view.open.value, ...shownOpen])] });
}

/** Opens or closes a module under all its keys. Closing one around the selection selects it instead. */
export function setOpen(ref: NodeRef, keys: Key[], open: boolean, shownOpen: Iterable<Key>): void {
  const pinned = new Set([...view.open.value, ...shownOpen]);
  for (const key of keys) {
    if (open) pinned.add(key);
    else pinned.delete(key);
  }
  const around = detail.state.value.value;
  const above = [
    ...(around?.path.slice(0, -1) ?? []),
    ...(around?.golden?.ancestors ?? []).map((node) => ({ side: 'golden' as const, node })),
  ];
  const hidesSelection = !open && above.some((ancestor) => keys.includes(keyOf(ancestor)));
  changeView({ open: [...pinned], ...(hidesSelection && ref) });
}

/** The same node stays selected where the other graph has no suspect, so that ranks can be flipped through. */
export function goToPlace({ step, rank }: Place): void {
  const suspect = summary.value?.suspects.some((at) => samePlace(at, { step, rank }));
  batch(() => {
    navigate({ ...FRESH_GRAPH, ...FRESH_CAMERAS, step, rank, hit: undefined, ...(suspect && { node: '' }) });
    completeView();
    jumps.value++;
  });
}

export function isSelectedSuspect(suspect: Suspect): boolean {
  const name = view.side.value === 'target' ? suspect.node : suspect.golden;
  return isHere(suspect) && name === view.node.value;
}

let lastSuspect = 0;

export function goToSuspect(index: number): void {
  const suspect = summary.value?.suspects[index];
  if (!suspect) return;
  lastSuspect = index;
  jumpToTarget(suspect.node, suspect);
}

/** From any other node, the first step returns to the suspect last looked at. */
export function stepSuspect(by: 1 | -1): void {
  const suspects = summary.value?.suspects ?? [];
  const at = suspects.findIndex(isSelectedSuspect);
  view.panel.value = 'suspects';
  goToSuspect(
    at < 0 ? Math.min(lastSuspect, suspects.length - 1) : (at + by + suspects.length) % suspects.length,
  );
}

export async function goToPartner(): Promise<void> {
  const row = (await detail.settled())?.row;
  const side = otherSide(view.side.value);
  if (row?.[side]) jumpTo(refOfRow(row, side));
  else if (row) say(t().noPartner);
}

/** To the node that handed on the largest error, or else the producer of the first input. */
export async function goUpstream(): Promise<void> {
  const node = await detail.settled();
  if (!node) return;
  const { side } = refOfRow(node.row, view.side.value);
  const producer = node.slots.items.find((slot) => slot[side]?.producer)?.[side]?.producer;
  if (node.upstream && side === 'target') jumpToTarget(node.upstream);
  else if (producer) jumpTo({ side, node: producer.node });
  else say(t().noProducer);
}
