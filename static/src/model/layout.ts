// Places one module's children in layers, from top to bottom, and routes the edges between them.
//
// Edges always point forward in execution order, so one pass gives the layers. An edge that skips layers
// drops straight down if nothing is in its way, and otherwise runs in a lane beside the nodes, the way a
// residual connection is drawn. Edges from one node share a lane.
import type { FlowEdge } from '../data/types';

export interface Size {
  width: number;
  height: number;
}

export interface Rect extends Size {
  x: number;
  y: number;
}

export interface Block extends Size {
  /** Nothing was recorded of it, so it cannot have edges. */
  blank?: boolean;
}

export interface Route {
  edge: FlowEdge;
  /** SVG path data. */
  path: string;
  top: number;
  bottom: number;
}

export interface Layout extends Size {
  rects: Rect[];
  routes: Route[];
}

const LAYER_GAP = 26;
const NODE_GAP = 16;
const ASIDE_GAP = 4;
const LANE_GAP = 9;
const CORNER = 6;
const MAX_LAYER_NODES = 4;

/** Until the end, `x` is the centre. */
interface Vertex extends Rect, Block {
  layer: number;
  inputs: Vertex[];
  outputs: Vertex[];
}

interface Layer {
  vertices: Vertex[];
  aside: Vertex[];
  bottom: number;
}

interface Link {
  edge: FlowEdge;
  from: Vertex;
  to: Vertex;
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/**
 * Some edges are unknown, so execution order fills in. Runs of nodes with no edge between them, such as micro
 * steps, follow each other, and so does a node the one before it if that one's output is not seen again.
 * A blank node in the middle of a run stands aside.
 */
function assignLayers(vertices: Vertex[], entry: Vertex): Layer[] {
  const layers: Layer[] = [];
  const awaited = new Set<Vertex>();
  const layerAt = (index: number) => (layers[index] ??= { vertices: [], aside: [], bottom: 0 });
  let first = 0;
  let previous = entry;
  for (const vertex of vertices) {
    if (awaited.size === 0) {
      first = vertex.layer = layers.length;
    } else if (vertex.blank && vertex.inputs.length + vertex.outputs.length === 0) {
      vertex.layer = previous.layer + 1;
      layerAt(vertex.layer).aside.push(vertex);
      continue;
    } else {
      const above = previous.outputs.length ? vertex.inputs : [...vertex.inputs, previous];
      vertex.layer = Math.max(above.length ? first : previous.layer, ...above.map(({ layer }) => layer + 1));
    }
    while (layerAt(vertex.layer).vertices.length >= MAX_LAYER_NODES) vertex.layer++;
    layerAt(vertex.layer).vertices.push(vertex);
    awaited.delete(vertex);
    for (const output of vertex.outputs) if (output.layer !== Infinity) awaited.add(output);
    previous = vertex;
  }
  return layers;
}

/** Moves a layer's nodes as near their wishes as they can get in this order without overlapping. */
function pack(vertices: Vertex[], wishes: number[]): void {
  const runs: { members: Vertex[]; width: number; left: number }[] = [];
  vertices.forEach((vertex, at) => {
    const width = vertex.width + NODE_GAP;
    let run = { members: [vertex], width, left: (wishes[at] ?? 0) - width / 2 };
    for (let last = runs.at(-1); last && last.left + last.width > run.left; last = runs.at(-1)) {
      const members = [...last.members, ...run.members];
      const pull = last.left * last.members.length + (run.left - last.width) * run.members.length;
      run = { members, width: last.width + run.width, left: pull / members.length };
      runs.pop();
    }
    runs.push(run);
  });
  for (const { members, left } of runs) {
    let x = left;
    for (const vertex of members) {
      vertex.x = x + (vertex.width + NODE_GAP) / 2;
      x += vertex.width + NODE_GAP;
    }
  }
}

function assignPositions(layers: Layer[]): void {
  let y = LAYER_GAP;
  for (const layer of layers) {
    const wish = (vertex: Vertex) => {
      const above = vertex.inputs.filter((input) => input.layer === vertex.layer - 1);
      // A lone node returns to the axis, or the graph would drift sideways.
      return above.length && layer.vertices.length > 1 ? mean(above.map((input) => input.x)) : 0;
    };
    layer.vertices.sort((a, b) => wish(a) - wish(b));
    pack(layer.vertices, layer.vertices.map(wish));
    for (const vertex of layer.vertices) vertex.y = y;
    const right = Math.max(0, ...layer.vertices.map(({ x, width }) => x + width / 2));
    for (const vertex of layer.aside) {
      vertex.x = right + 2 * NODE_GAP + vertex.width / 2;
      vertex.y = y;
      y += vertex.height + ASIDE_GAP;
      layer.vertices.push(vertex);
    }
    layer.bottom = Math.max(...layer.vertices.map((vertex) => vertex.y + vertex.height));
    y = layer.bottom + LAYER_GAP;
  }
}

function isClear(layers: Layer[], x: number): boolean {
  return layers.every(({ vertices }) => vertices.every((at) => Math.abs(at.x - x) > at.width / 2 + LANE_GAP));
}

interface Lane {
  x: number;
  /** Layers. */
  after: number;
  before: number;
}

/** One lane for each node whose edges are blocked, short ones innermost, on whichever side is nearer. */
function assignLanes(blocked: Link[], layers: Layer[]): Map<Vertex, Lane> {
  const lanes = new Map<Vertex, Lane>();
  for (const { from, to } of blocked) {
    lanes.set(from, { x: 0, after: from.layer, before: Math.max(to.layer, lanes.get(from)?.before ?? 0) });
  }
  const placed: Lane[] = [];
  for (const [from, lane] of [...lanes].sort(([, a], [, b]) => a.before - a.after - (b.before - b.after))) {
    let left = Infinity;
    let right = -Infinity;
    for (const { vertices } of layers.slice(lane.after + 1, lane.before)) {
      for (const { x, width } of vertices) {
        left = Math.min(left, x - width / 2 - LANE_GAP / 2);
        right = Math.max(right, x + width / 2 + LANE_GAP / 2);
      }
    }
    for (const other of placed) {
      if (other.after >= lane.before || other.before <= lane.after) continue;
      left = Math.min(left, other.x);
      right = Math.max(right, other.x);
    }
    lane.x = from.x - left < right - from.x ? left - LANE_GAP : right + LANE_GAP;
    placed.push(lane);
  }
  return lanes;
}

/** Path data that goes sideways at height `y`, between two downward strokes. */
function jog(from: number, to: number, y: number): string {
  const radius = Math.min(CORNER, Math.abs(to - from) / 2);
  const turn = Math.sign(to - from) * radius;
  return `V${y - radius}Q${from} ${y} ${from + turn} ${y}H${to - turn}Q${to} ${y} ${to} ${y + radius}`;
}

function bend(from: number, top: number, to: number, bottom: number): string {
  const middle = (top + bottom) / 2;
  return `V${top}C${from} ${middle} ${to} ${middle - 4} ${to} ${bottom - 4}V${bottom}`;
}

/** The module's own input and output are the middles of the layout's top and bottom edges. */
export function layOut(sizes: Block[], edges: FlowEdge[]): Layout {
  const vertex = (size: Block, layer: number): Vertex => ({
    blank: size.blank,
    width: size.width,
    height: size.height,
    x: 0,
    y: 0,
    layer,
    inputs: [],
    outputs: [],
  });
  const vertices = sizes.map((size) => vertex(size, 0));
  const entry = vertex({ width: 0, height: 0 }, -1);
  const exit = vertex({ width: 0, height: 0 }, Infinity);
  const links = edges.flatMap((edge): Link[] => {
    const from = edge.from < 0 ? entry : vertices[edge.from];
    const to = edge.to < 0 ? exit : vertices[edge.to];
    if (!from || !to || (edge.to >= 0 && edge.to <= edge.from)) return [];
    from.outputs.push(to);
    to.inputs.push(from);
    return [{ edge, from, to }];
  });

  const layers = assignLayers(vertices, entry);
  assignPositions(layers);
  exit.layer = layers.length;
  exit.y = (layers.at(-1)?.bottom ?? 0) + LAYER_GAP;
  const blocked = new Set(
    links.filter(({ from, to }) => !isClear(layers.slice(from.layer + 1, to.layer), from.x)),
  );
  const lanes = assignLanes([...blocked], layers);

  const reach = Math.max(
    0,
    ...vertices.map(({ x, width }) => Math.abs(x) + width / 2),
    ...Array.from(lanes.values(), ({ x }) => Math.abs(x)),
  );
  for (const placed of [...vertices, entry, exit, ...lanes.values()]) placed.x = Math.round(placed.x + reach);

  const laneOf = (link: Link) => (blocked.has(link) ? lanes.get(link.from) : undefined);
  const approach = (link: Link) => laneOf(link)?.x ?? link.from.x;
  const routes = links.map((link) => {
    const { from, to, edge } = link;
    const arrivals = links.filter((other) => other.to === to).sort((a, b) => approach(a) - approach(b));
    const spacing = Math.min(14, to.width / (arrivals.length + 1));
    const port = to.x + (arrivals.indexOf(link) - (arrivals.length - 1) / 2) * spacing;
    const gapTop = layers[to.layer - 1]?.bottom ?? 0;
    const lane = laneOf(link);
    const way = lane
      ? jog(from.x, lane.x, (layers[from.layer]?.bottom ?? 0) + 8) + jog(lane.x, port, to.y - 12) + `V${to.y}`
      : bend(from.x, gapTop, port, to.y);
    return { edge, path: `M${from.x} ${from.y + from.height}${way}`, top: from.y, bottom: to.y };
  });

  const rects = vertices.map(({ x, y, width, height }) => ({ x: x - width / 2, y, width, height }));
  return { width: 2 * reach, height: exit.y, rects, routes };
}
