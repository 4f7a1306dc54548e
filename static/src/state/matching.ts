// Matches made and undone by hand.
import { signal } from '@preact/signals';
import { refOfRow } from '../data/address';
import { saveFile } from '../data/download';
import type { Editor } from '../data/source';
import type { Edits, NodeRef } from '../data/types';
import { t } from '../i18n';
import { resource } from './resource';
import { detail, jumpTo } from './selection';
import { graph, refresh, summary } from './session';
import { complain, say } from './toast';
import { changeView, view } from './view';

export const edits = resource(() => graph.value?.editor?.list() ?? null);
export const editing = signal(false);
export const picks = { target: view.pickTarget, golden: view.pickGolden };

async function edit(change: (editor: Editor) => Promise<Edits>, done: string): Promise<boolean> {
  const editor = graph.value?.editor;
  if (!editor || editing.value) return false;
  editing.value = true;
  try {
    refresh((await change(editor)).summary);
    say(done);
    return true;
  } catch (error) {
    complain(error);
    return false;
  } finally {
    editing.value = false;
  }
}

export function pick({ side, node }: NodeRef): void {
  picks[side].value = node;
  view.panel.value = 'matching';
}

export async function pickSelected(): Promise<void> {
  const row = (await detail.settled())?.row;
  if (!row || !graph.value?.editor) return;
  const wantsGolden = picks.target.value !== '' && picks.target.value !== row.target?.name;
  pick(refOfRow(row, wantsGolden ? 'golden' : view.side.value));
}

export async function matchPicks(): Promise<void> {
  const target = picks.target.value.trim();
  const golden = picks.golden.value.trim();
  if (!target || !golden) return;
  const descendants = view.descendants.value;
  if (await edit((editor) => editor.apply({ target, golden, descendants }), t().matchedToast)) {
    jumpTo({ side: 'target', node: target }, undefined, { pickTarget: '', pickGolden: '' });
  }
}

export async function unmatchSelected(descendants: boolean): Promise<void> {
  const row = (await detail.settled())?.row;
  if (!row?.rule) return;
  const { side, node } = refOfRow(row);
  const change = { target: null, golden: null, [side]: node, descendants };
  if (await edit((editor) => editor.apply(change), t().unmatchedToast)) changeView({ panel: 'matching' });
}

export async function undoEdit(): Promise<void> {
  if ((await edits.settled())?.edits.length) await edit((editor) => editor.undo(), t().undoneToast);
}

export async function importConfig(file: File): Promise<void> {
  await edit((editor) => editor.importConfig(file), t().importedToast);
}

export async function exportConfig(): Promise<void> {
  const current = graph.value;
  if (!current?.editor) return;
  saveFile(
    `compare_${current.place.step}_${current.place.rank}.vis.config`,
    await current.editor.exportConfig(),
  );
}

/** Edits belong to the result, so those made in another tab must show in this one. */
export async function noticeOtherEdits(): Promise<void> {
  const known = await edits.settled();
  const now = await graph.value?.editor?.list().catch(() => undefined);
  if (!known || !now || editing.value) return;
  if (JSON.stringify([known.edits, summary.value]) !== JSON.stringify([now.edits, now.summary])) {
    refresh(now.summary);
  }
}
