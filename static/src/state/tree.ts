// The aligned tree's open rows, and moving through them by keyboard.
import { batch, computed } from '@preact/signals';
import { type Key, ROOT_KEY, keyOfRow, keysOfRow, refOfKey, refOfRow } from '../data/address';
import type { Row, Side } from '../data/types';
import { Outline, type Shape } from '../model/outline';
import { resource } from './resource';
import { refInRow, selectShown, selected, setOpen } from './selection';
import { graph, treeFilter } from './session';
import { complain } from './toast';
import { changeView, view } from './view';

const outline = computed(() => graph.value && new Outline(graph.value, treeFilter.value, complain));

export const tree = resource(() => outline.value && outline.value.shape(view.open.value, selected.value));

function shownOpen(): Set<Key> {
  return tree.state.value.value?.open ?? new Set();
}

export function selectRow(row: Row, side: Side): void {
  selectShown(refInRow(row, side), shownOpen());
}

export function toggleRow(row: Row): void {
  if (row.children > 0) setOpen(refOfRow(row), keysOfRow(row), !shownOpen().has(keyOfRow(row)), shownOpen());
}

let queue = Promise.resolve();

/** Keys can come faster than rows load, so each waits until the one before has taken effect. */
function inTurn(act: (shape: Shape, line: number | null) => Promise<void>): void {
  queue = queue
    .then(async () => {
      const shape = await tree.settled();
      if (shape) await act(shape, shape.selectedLine);
    })
    .catch(complain);
}

async function selectLine(shape: Shape, line: number): Promise<void> {
  const row = await shape.fetchRow(Math.max(0, Math.min(line, shape.lines - 1)));
  if (!row) return;
  batch(() => {
    selectRow(row, view.side.value);
    // In the graph, the page follows the selection again.
    view.page.value = [];
  });
}

export function moveSelection(by: number): void {
  inTurn((shape, line) => selectLine(shape, (line ?? -1) + by));
}

export function openOrEnter(): void {
  inTurn(async (shape, line) => {
    const row = line === null ? undefined : await shape.fetchRow(line);
    if (!row || line === null) return;
    if (shape.open.has(keyOfRow(row))) await selectLine(shape, line + 1);
    else toggleRow(row);
  });
}

export function closeOrLeave(): void {
  inTurn(async (shape, line) => {
    const row = line === null ? undefined : await shape.fetchRow(line);
    if (!row || line === null) return;
    const parent = shape.locate(line).branch.key;
    if (shape.open.has(keyOfRow(row))) toggleRow(row);
    else if (parent !== ROOT_KEY) selectShown(refOfKey(parent), shape.open);
  });
}

export function toggleSelected(): void {
  inTurn(async (shape, line) => {
    const row = line === null ? undefined : await shape.fetchRow(line);
    if (row) toggleRow(row);
  });
}

/** Leaves open only what shows the selection. */
export function closeOthers(): void {
  changeView({ open: [], page: [] });
}
