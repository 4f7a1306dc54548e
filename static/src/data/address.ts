// How nodes and rows are addressed.
import type { NodeRef, Place, Row, Side } from './types';

export const SIDES = ['target', 'golden'] as const;
export const ROOT_NAME = 'DefaultModel';

/** "target:NAME" or "golden:NAME". */
export type Key = string;

export const ROOT_KEY: Key = `target:${ROOT_NAME}`;

export function keyOf({ side, node }: NodeRef): Key {
  return `${side}:${node}`;
}

export function refOfKey(key: Key): NodeRef {
  return { side: key.startsWith('golden:') ? 'golden' : 'target', node: key.slice(key.indexOf(':') + 1) };
}

/** The row's node on the preferred side, or else its other one. */
export function refOfRow(row: Row, preferred: Side = 'target'): NodeRef {
  const side = row[preferred] ? preferred : otherSide(preferred);
  return { side, node: row[side]?.name ?? '' };
}

export function keyOfRow(row: Row): Key {
  return keyOf(refOfRow(row));
}

/** A key for each node in the row. */
export function keysOfRow(row: Row): Key[] {
  return SIDES.flatMap((side) => (row[side] ? [keyOf({ side, node: row[side].name })] : []));
}

export function otherSide(side: Side): Side {
  return side === 'target' ? 'golden' : 'target';
}

export function samePlace(a: Place, b: Place): boolean {
  return a.step === b.step && a.rank === b.rank;
}
