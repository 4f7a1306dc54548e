// What each pane of the graph view shows, and where its camera goes when that changes.
import { type Key, SIDES, keyOf } from '../data/address';
import type { NodeDetail, Side } from '../data/types';
import { type Box, type Contents, FLOW_PAGE, type Scene, buildScene } from '../model/scene';
import { cameras } from './camera';
import { resource } from './resource';
import { jumps, selectShown, selected, setOpen } from './selection';
import { graph, sceneFilter, single, treeFilter } from './session';
import { changeView, view } from './view';

export interface Shown {
  scene: Scene;
  /** This side's node in the selected row. */
  focus: string | undefined;
  jump: number;
}

/** The last module opened or closed, which stays where it is on screen. */
let toggled: Key[] = [];
/** The last module whose page was turned, and in which direction. */
let turned: { keys: Key[]; forward: boolean } | null = null;

function turnedPages(): Map<Key, number> {
  return new Map(view.page.value.map((entry) => [entry.slice(entry.indexOf('@') + 1), parseInt(entry) || 0]));
}

/** The names from the top down to this side's node in the row. A node without a partner gives its parent's. */
async function namesToReveal(node: NodeDetail | null, side: Side): Promise<string[]> {
  const own = node?.row[side]?.name ?? node?.[side]?.members.at(-1);
  if (own) return [...(node?.[side]?.ancestors ?? []), own];
  const parent = node?.path.at(-2);
  if (!parent || !graph.value) return [];
  return namesToReveal(await graph.value.node(parent, {}).catch(() => null), side);
}

function load(side: Side): Promise<Shown> | null {
  const current = graph.value;
  if (!current || view.mode.value !== 'graph' || (side === 'golden' && single.value)) return null;
  const request = {
    graph: current,
    side,
    inStep: !view.apart.value,
    filter: sceneFilter.value,
    pinned: new Set(view.open.value),
    pages: turnedPages(),
    previous: cameras[side].scene,
  };
  const follows = request.inStep || view.side.value === side;
  const asked =
    follows && selected.value ? current.node(selected.value, treeFilter.value).catch(() => null) : null;
  const jump = jumps.value;

  return (async () => {
    const node = await asked;
    const step = (node?.row[side] ?? node?.row.target ?? node?.row.golden)?.micro_step;
    const reveal = (request.filter.micro_step ?? step) === step ? await namesToReveal(node, side) : [];
    return { scene: await buildScene({ ...request, reveal }), focus: reveal.at(-1), jump };
  })();
}

export const scenes = { target: resource(() => load('target')), golden: resource(() => load('golden')) };

function shownOpen(): Key[] {
  return Object.values(scenes).flatMap(({ state }) => state.value.value?.scene.open ?? []);
}

export function selectBox(side: Side, box: Box): void {
  toggled = [];
  selectShown({ side, node: box.item.node.name }, shownOpen());
}

export function toggleBox(side: Side, box: Box): void {
  if (box.item.node.children === 0) return;
  toggled = box.keys;
  setOpen({ side, node: box.item.node.name }, box.keys, !box.contents, shownOpen());
}

/** What is open on either side stays so. */
export function setInStep(on: boolean): void {
  const open = SIDES.flatMap((side) =>
    [...(scenes[side].state.value.value?.scene.placed ?? [])]
      .filter(([, { box }]) => box.contents)
      .map(([node]) => keyOf({ side, node })),
  );
  changeView({ apart: !on, open });
}

export function turnPage({ keys, flow }: Contents, forward: boolean): void {
  const offset = forward ? flow.offset + flow.items.length : Math.max(0, flow.offset - FLOW_PAGE);
  const pages = turnedPages();
  for (const key of keys) pages.delete(key);
  pages.set(keys[0] as Key, offset);
  turned = { keys, forward };
  changeView({ page: Array.from(pages, ([key, at]) => `${at}@${key}`) });
}

/** Points a pane's camera at its new scene, moving the picture no more than the change calls for. */
export function aimCamera(side: Side, now: Shown, before: Shown | undefined): void {
  const camera = cameras[side];
  const { scene } = now;
  camera.scene = scene;
  camera.focus = now.focus;
  if (now.jump !== before?.jump) {
    if (!camera.restore() && (now.focus || !before)) camera.centre();
    return;
  }

  const named = (keys: Key[]) =>
    [...scene.placed.keys()].find((node) => keys.includes(keyOf({ side, node })));
  const contentsIn = ({ root, placed }: Scene, name?: string) =>
    name ? placed.get(name)?.box.contents : root;
  const paged = named(turned?.keys ?? []);
  const page = contentsIn(scene, paged);
  if (
    page &&
    page.flow.offset !== contentsIn(before.scene, paged)?.flow.offset &&
    now.focus === before.focus
  ) {
    const edge = scene.placed.get(page.boxes.at(turned?.forward ? 0 : -1)?.item.node.name ?? '');
    if (edge) return camera.centreOn(edge.rect, true);
  }

  const anchor = (now.focus === before.focus ? named(toggled) : undefined) ?? now.focus ?? '';
  const rect = scene.placed.get(anchor)?.rect;
  const old = before.scene.placed.get(anchor)?.rect;
  if (rect && old) camera.shift(rect.x + rect.width / 2 - old.x - old.width / 2, rect.y - old.y, false);
  const focused = scene.placed.get(now.focus ?? '')?.rect;
  if (focused && now.focus !== before.focus && !camera.sees(focused)) camera.centre();
}
