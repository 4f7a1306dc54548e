// The aligned tree's open rows, and moving through them by keyboard.
import { computed } from '@preact/signals';
import { ROOT_KEY, keyOfRow, keysOfRow, refOfKey, refOfRow } from '../data/address';
import type { Row } from '../data/types';
import { Outline, type Shape } from '../model/outline';
import { resource } from './resource';
import { selectShown, selected, setOpen } from './selection';
import { graph, treeFilter } from './session';
import { complain } from './toast';
import { changeView, view } from './view';

const outline = computed(() => graph.value && new Outline(graph.value, treeFilter.value, complain));

export const tree = resource(() => outline.value && outline.value.shape(view.open.value, selected.value));

export function toggleRow(shape: Shape, row: Row): void {
  if (row.children > 0) setOpen(refOfRow(row), keysOfRow(row), !shape.open.has(keyOfRow(row)), shape.open);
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
  if (row) selectShown(refOfRow(row, view.side.value), shape.open);
}

export function moveSelection(by: number): void {
  inTurn((shape, line) => selectLine(shape, (line ?? -1) + by));
}

export function openOrEnter(): void {
  inTurn(async (shape, line) => {
    const row = line === null ? undefined : await shape.fetchRow(line);
    if (!row || line === null) return;
    if (shape.open.has(keyOfRow(row))) await selectLine(shape, line + 1);
    else toggleRow(shape, row);
  });
}

export function closeOrLeave(): void {
  inTurn(async (shape, line) => {
    const row = line === null ? undefined : await shape.fetchRow(line);
    if (!row || line === null) return;
    const parent = shape.locate(line).branch.key;
    if (shape.open.has(keyOfRow(row))) toggleRow(shape, row);
    else if (parent !== ROOT_KEY) selectShown(refOfKey(parent), shape.open);
  });
}

export function toggleSelected(): void {
  inTurn(async (shape, line) => {
    const row = line === null ? undefined : await shape.fetchRow(line);
    if (row) toggleRow(shape, row);
  });
}

/** Leaves open only what shows the selection. */
export function closeOthers(): void {
  changeView({ open: [], page: [] });
}
