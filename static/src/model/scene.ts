// One side's graph as nested boxes. Only open modules are fetched and laid out, one page of children each.
import { type Key, ROOT_NAME, keyOf, otherSide } from '../data/address';
import { type GraphSource, SourceError } from '../data/source';
import type { Flow, FlowEdge, FlowNode, Side, TreeFilter } from '../data/types';
import { type NameParts, formatDuration, isOff, nameParts, numberOf } from './format';
import { type Block, type Rect, type Route, type Size, layOut } from './layout';

export const FLOW_PAGE = 60;
export const NODE_HEIGHT = 30;
export const PAGER_WIDTH = 150;
export const PAGER_HEIGHT = 34;
/** Labels are set in a monospaced font, so that nothing needs measuring. */
const CHARACTER_WIDTH = 6.7;
const MAX_LABEL = 40;
const LABEL_MARGINS = 62;
const PADDING = 14;

export const HEATS = ['noise', 'small', 'large', 'non-finite'] as const;
export type Heat = (typeof HEATS)[number];

export interface Wire extends Route {
  heat: Heat;
  /** Names; undefined for the module's own input or output. */
  from: string | undefined;
  to: string | undefined;
}

/** The inside of an open module, or of the root. */
export interface Contents extends Size {
  /** Its keys: its own, and in step with the other side its partner's. */
  keys: Key[];
  flow: Flow;
  boxes: Box[];
  wires: Wire[];
}

/** Placed relative to the contents around it. */
export interface Box extends Rect, Block {
  item: FlowNode;
  keys: Key[];
  depth: number;
  label: NameParts;
  contents: Contents | null;
}

export interface Scene {
  graph: GraphSource;
  filter: TreeFilter;
  root: Contents;
  /** Every box by name, outer ones first, with its place in the whole scene. */
  placed: Map<string, { box: Box; rect: Rect; outer: Rect | null }>;
  /** The keys that keep this scene's modules open. */
  open: Key[];
}

export interface SceneRequest {
  graph: GraphSource;
  side: Side;
  inStep: boolean;
  filter: TreeFilter;
  pinned: ReadonlySet<Key>;
  /** The names from a child of the root down to the node that must be shown. */
  reveal: string[];
  /** Offsets that the user paged to. */
  pages: ReadonlyMap<Key, number>;
  /** A module keeps the page that it had here, unless there is a reason to turn it. */
  previous: Scene | undefined;
}

interface Building extends SceneRequest {
  /** The previous scene's flows still hold. */
  reuses: boolean;
  /** By depth, the flows that lead to the node to reveal, as far as they were fetched ahead. */
  way: Flow[];
}

function shortLabel({ before, main, after }: NameParts, parented: boolean): NameParts {
  const room = MAX_LABEL - main.length;
  if (room < 0) return { before: '', main: `…${main.slice(1 - MAX_LABEL)}`, after: '' };
  // A box has room for what tells it from its neighbours. Inside a module, its modules share one call number.
  const rest = (before || !parented ? after : after.replace(/\.\d+$/, '')).replace('.forward', '');
  return { before: '', main, after: rest.length > room ? `${rest.slice(0, Math.max(0, room - 1))}…` : rest };
}

/** Rounding noise is large in half precision, so a number alone does not make an edge hot: a verdict must too. */
function heatOf(edge: FlowEdge, witness: FlowNode | undefined): Heat {
  const error = numberOf(edge.error ?? 0);
  if (!Number.isFinite(error)) return 'non-finite';
  if (!witness || !isOff(witness.state)) return 'noise';
  // A node that is off can still have a clean input or output.
  if (error <= Math.min(1, numberOf(witness.error ?? 0) || 0) / 50) return 'noise';
  return error < 0.01 ? 'small' : 'large';
}

async function loadFlow(request: Building, node: string, keys: Key[], depth: number): Promise<Flow> {
  const { graph, side, reveal, previous, pages } = request;
  const ask = (where: { offset: number } | { around: string }) =>
    graph.flow({ side, node }, { limit: FLOW_PAGE, ...request.filter, ...where });
  const shown = (depth === 0 ? previous?.root : previous?.placed.get(node)?.box.contents)?.flow;
  const turned = keys.map((key) => pages.get(key)).find((offset) => offset !== undefined);
  const around = depth === 0 || reveal[depth - 1] === node ? reveal[depth] : undefined;
  const holds = (flow?: Flow) => !around || flow?.items.some((item) => item.node.name === around);
  const ahead = around ? request.way[depth] : undefined;

  if (turned !== undefined || holds(shown)) {
    const offset = turned ?? shown?.offset ?? 0;
    const known = [request.reuses ? shown : undefined, ahead].find((flow) => flow?.offset === offset);
    const flow = known ?? (await ask({ offset }));
    if (flow.items.length && (turned !== undefined || holds(flow))) return flow;
  }
  return ahead ?? ask(around ? { around } : { offset: 0 });
}

/** A module whose children an HTML export left out opens on their number. */
function leftOut(error: unknown, total: number): Flow {
  if (error instanceof SourceError && error.failure === 'left-out')
    return { total, offset: 0, items: [], edges: [] };
  throw error;
}

async function buildBox(request: Building, item: FlowNode, parentPath: string, depth: number): Promise<Box> {
  const { side, inStep, pinned, reveal } = request;
  const { name, children, path } = item.node;
  const keys = [keyOf({ side, node: name })];
  if (inStep && item.partner) keys.push(keyOf({ side: otherSide(side), node: item.partner }));
  const revealing = reveal[depth] === name && depth < reveal.length - 1;
  const open = children > 0 && (revealing || keys.some((key) => pinned.has(key)));
  const flow =
    open && (await loadFlow(request, name, keys, depth + 1).catch((error) => leftOut(error, children)));
  const contents = flow ? await buildContents(request, flow, keys, path, depth + 1) : null;

  const label = shortLabel(nameParts(item.node, parentPath), depth > 0);
  const { task_type, duration = null } = item.node.kernel ?? {};
  if (task_type) label.after += ` ${task_type}`;
  if (duration !== null) label.after += ` ${formatDuration(duration)}`;
  const labelWidth = (label.main.length + label.after.length) * CHARACTER_WIDTH + LABEL_MARGINS;
  const innerWidth = contents ? Math.max(contents.width, PAGER_WIDTH) + 2 * PADDING : 0;
  const width = 2 * Math.ceil(Math.max(labelWidth, innerWidth) / 2);
  const blank = item.node.order === null && children === 0;
  return {
    x: 0,
    y: 0,
    blank,
    width,
    height: NODE_HEIGHT + (contents?.height ?? 0),
    item,
    keys,
    depth,
    label,
    contents,
  };
}

async function buildContents(
  request: Building,
  flow: Flow,
  keys: Key[],
  path: string,
  depth: number,
): Promise<Contents> {
  const boxes = await Promise.all(flow.items.map((item) => buildBox(request, item, path, depth)));
  const local = (position: number) => (position < 0 ? -1 : position - flow.offset);
  const edges = flow.edges.map((edge) => ({ ...edge, from: local(edge.from), to: local(edge.to) }));
  const layout = layOut(boxes, edges);
  boxes.forEach((box, at) => Object.assign(box, layout.rects[at]));
  const wires = layout.routes.map((route) => {
    const { edge } = route;
    const from = flow.items[edge.from];
    const to = flow.items[edge.to];
    const witness = from ?? (to?.state === 'inherited' ? to : undefined);
    return { ...route, heat: heatOf(edge, witness), from: from?.node.name, to: to?.node.name };
  });
  // Hot wires are drawn last, since lanes are shared.
  wires.sort((a, b) => Number(a.heat !== 'noise') - Number(b.heat !== 'noise'));
  const pagers = Number(hasEarlier(flow)) + Number(hasLater(flow));
  return { keys, flow, boxes, wires, width: layout.width, height: layout.height + pagers * PAGER_HEIGHT };
}

export function hasEarlier(flow: Flow): boolean {
  return flow.offset > 0;
}

export function hasLater(flow: Flow): boolean {
  return flow.offset + flow.items.length < flow.total;
}

/** Where a box's children are measured from, relative to the box. */
export function originOf(contents: Contents, outer: Size | null): { x: number; y: number } {
  return {
    x: outer ? (outer.width - contents.width) / 2 : 0,
    y: (outer ? NODE_HEIGHT : 0) + (hasEarlier(contents.flow) ? PAGER_HEIGHT : 0),
  };
}

/** Fetches the whole way down at once: one module after another would take a round trip for each level. */
async function prepare(request: SceneRequest): Promise<Building> {
  const { graph, side, filter, reveal, previous } = request;
  const reuses = previous?.graph === graph && previous.filter === filter;
  const node = reveal.at(-1);
  const hidden = node !== undefined && !(reuses && previous.placed.has(node));
  const way = hidden ? await graph.flowsTowards?.({ side, node }, { limit: FLOW_PAGE, ...filter }) : [];
  return { ...request, reuses, way: way ?? [] };
}

export async function buildScene(asked: SceneRequest): Promise<Scene> {
  const request = await prepare(asked);
  const rootKeys = [request.side, ...(request.inStep ? [otherSide(request.side)] : [])].map((side) =>
    keyOf({ side, node: ROOT_NAME }),
  );
  const root = await buildContents(request, await loadFlow(request, ROOT_NAME, rootKeys, 0), rootKeys, '', 0);
  const scene: Scene = { graph: request.graph, filter: request.filter, root, placed: new Map(), open: [] };

  function place(contents: Contents, outer: Rect | null): void {
    const origin = originOf(contents, outer);
    for (const box of contents.boxes) {
      const x = (outer?.x ?? 0) + origin.x + box.x;
      const y = (outer?.y ?? 0) + origin.y + box.y;
      const rect = { x, y, width: box.width, height: box.height };
      scene.placed.set(box.item.node.name, { box, rect, outer });
      if (!box.contents) continue;
      scene.open.push(openingKey(box));
      place(box.contents, rect);
    }
  }
  place(root, null);
  return scene;
}

/** The target's key if the box has one, since that is how the tree knows the row. */
function openingKey({ keys }: Box): Key {
  return keys.find((key) => key.startsWith('target:')) ?? (keys[0] as Key);
}
