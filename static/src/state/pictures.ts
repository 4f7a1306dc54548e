// The pair of tensors whose pictures are open.
import { signal } from '@preact/signals';
import type { PictureQuery } from '../data/pictures';
import type { SlotRow } from '../data/types';
import { resource } from './resource';
import { detail } from './selection';
import { graph } from './session';

export const pictured = signal<PictureQuery | null>(null);
export const pictures = resource(() => (pictured.value && graph.value?.pictures?.(pictured.value)) ?? null);

export function hasPictures(slot: SlotRow): boolean {
  return Boolean(slot.pictures && graph.value?.pictures);
}

export function showPictures({ target }: SlotRow): void {
  if (target) pictured.value = { node: target.node, slot: target.label };
}

/** Of the selected node's tensors: the one that its verdict is about, or else the last. */
export function showSelectedPictures(): void {
  const slots = detail.state.value.value?.slots.items.filter(hasPictures) ?? [];
  const slot = slots.find(({ blamed }) => blamed) ?? slots.at(-1);
  if (slot) showPictures(slot);
}
