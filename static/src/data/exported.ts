// Answers the page's questions from the data inside an HTML export.
import { type Key, ROOT_KEY, SIDES, keyOf, keyOfRow, keysOfRow, refOfRow, samePlace } from './address';
import { exportedTrend } from './exported-trend';
import type { TrendPoint, TrendQuery } from './job-types';
import { type ChartQuery, type GraphSource, type Range, type ResultSource, SourceError } from './source';
import type {
  Chart,
  ExportedGraph,
  ExportedResult,
  Flow,
  Hit,
  NodeDetail,
  NodeRef,
  OpCount,
  Page,
  Place,
  Row,
  SearchQuery,
  State,
  TreeFilter,
  Waypoint,
} from './types';

function pageOf<Item>(items: Item[], { offset, limit }: Range): Page<Item> {
  return { total: items.length, offset, items: items.slice(offset, offset + limit) };
}

function differs(state: State): boolean {
  return state !== 'pass' && state !== 'not compared';
}

function nameTest({ q = '', regex }: SearchQuery): (name: string) => boolean {
  if (!regex) return (name) => name.toLowerCase().includes(q.toLowerCase());
  const pattern = new RegExp(q, 'i');
  return (name) => pattern.test(name);
}

function rowTest(query: SearchQuery): (row: Row) => boolean {
  const named = nameTest(query);
  const sides = query.side ? [query.side] : SIDES;
  return (row) =>
    (!query.state?.length || query.state.includes(row.state)) &&
    sides.some((side) => {
      const node = row[side];
      return (
        node &&
        named(node.name) &&
        (!query.overflow?.length || (node.overflow && query.overflow.includes(node.overflow))) &&
        (!query.op || node.op === query.op) &&
        (!query.direction || node.direction === query.direction) &&
        (query.micro_step === undefined || node.micro_step === query.micro_step)
      );
    });
}

class ExcerptGraph implements GraphSource {
  readonly editor = null;
  readonly excerpt: GraphSource['excerpt'];
  /** In tree order. */
  private readonly rows: Row[] = [];
  /** By the key of either of a row's nodes. */
  private readonly homes = new Map<Key, { row: Row; parent: Key }>();
  private readonly differing = new Set<Row>();

  constructor(
    readonly place: Place,
    private readonly data: ExportedGraph,
    private readonly result: ExportedResult,
  ) {
    this.excerpt = data.rows_kept < data.rows_total ? { kept: data.rows_kept, total: data.rows_total } : null;
    this.index(ROOT_KEY);
  }

  /** Returns whether any row below differs. */
  private index(parent: Key): boolean {
    let found = false;
    for (const row of this.data.children[parent] ?? []) {
      this.rows.push(row);
      for (const key of keysOfRow(row)) if (!this.homes.has(key)) this.homes.set(key, { row, parent });
      if (this.index(keyOfRow(row)) || differs(row.state) || differs(row.worst)) {
        this.differing.add(row);
        found = true;
      }
    }
    return found;
  }

  private rowsBelow(parent: Key, { differences, micro_step }: TreeFilter): Row[] {
    const anyStep = micro_step === undefined || parent !== ROOT_KEY;
    return (this.data.children[parent] ?? []).filter(
      (row) =>
        (!differences || this.differing.has(row)) &&
        (anyStep || (row.target ?? row.golden)?.micro_step === micro_step),
    );
  }

  private counted(row: Row, filter: TreeFilter): Row {
    return { ...row, children: this.rowsBelow(keyOfRow(row), filter).length };
  }

  omittedBelow(row: Row): number {
    const key = keyOfRow(row);
    return (this.homes.get(key)?.row.children ?? 0) - (this.data.children[key]?.length ?? 0);
  }

  async children(parent: NodeRef, filter: TreeFilter, range: Range): Promise<Page<Row>> {
    const page = pageOf(this.rowsBelow(keyOf(parent), filter), range);
    return { ...page, items: page.items.map((row) => this.counted(row, filter)) };
  }

  async node(ref: NodeRef, filter: TreeFilter, slotOffset = 0): Promise<NodeDetail> {
    let home = this.homes.get(keyOf(ref));
    const detail = this.data.nodes[home ? keyOfRow(home.row) : keyOf(ref)];
    if (!detail || slotOffset > 0) throw new SourceError('left-out');
    const path: NodeDetail['path'] = [];
    for (; home; home = this.homes.get(home.parent)) {
      const index = this.rowsBelow(home.parent, filter).indexOf(home.row);
      path.unshift({ ...refOfRow(home.row), index: index < 0 ? null : index });
    }
    return { ...detail, row: this.counted(detail.row, filter), path };
  }

  async childrenTowards(ref: NodeRef, filter: TreeFilter): Promise<Waypoint[]> {
    const { path } = await this.node(ref, filter);
    return path.map((step, depth) => {
      const parent = path[depth - 1];
      const total = this.rowsBelow(parent ? keyOf(parent) : ROOT_KEY, filter).length;
      return { ...step, siblings: { total, offset: 0, items: [] } };
    });
  }

  /** An export holds one page of a module's flow, and gives it whatever was asked. */
  async flow(parent: NodeRef): Promise<Flow> {
    const flow = this.data.flows[keyOf(parent)];
    if (!flow) throw new SourceError('left-out');
    return flow;
  }

  hits(query: SearchQuery): Hit[] {
    return this.rows.filter(rowTest(query)).map((row) => ({ ...this.place, row }));
  }

  async search(query: SearchQuery, range: Range): Promise<Page<Hit>> {
    return pageOf(this.hits(query), range);
  }

  async ops(): Promise<OpCount[]> {
    const counts = new Map<string, number>();
    for (const row of this.rows) {
      for (const op of new Set([row.target?.op, row.golden?.op])) {
        if (op) counts.set(op, (counts.get(op) ?? 0) + 1);
      }
    }
    return Array.from(counts, ([op, count]) => ({ op, count })).sort((a, b) => b.count - a.count);
  }

  async chart({ from = this.data.chart.from, to = this.data.chart.to }: ChartQuery): Promise<Chart> {
    const points = this.data.chart.points.filter(({ order }) => order >= from && order < to);
    return { ...this.data.chart, from, to, points };
  }

  async trend(query: TrendQuery, range: Range): Promise<Page<TrendPoint>> {
    return pageOf(exportedTrend(this.result, this.place, query), range);
  }

  /** Where the way back leaves the export, it goes on at the cause. */
  async trace(node: string, range: Range): Promise<Page<Row>> {
    const rows = new Set<Row>();
    const find = (name: string | null) => (name === null ? undefined : this.data.nodes[`target:${name}`]);
    for (let at = find(node); at && !rows.has(at.row); at = find(at.upstream) ?? find(at.cause)) {
      rows.add(at.row);
      if (at.cause === at.row.target?.name) break;
    }
    if (rows.size === 0) throw new SourceError('left-out');
    return pageOf([...rows], range);
  }
}

function absentGraph(place: Place, rows: number): GraphSource {
  const leftOut = () => Promise.reject(new SourceError('left-out'));
  return {
    place,
    editor: null,
    excerpt: { kept: 0, total: rows },
    omittedBelow: () => 0,
    children: leftOut,
    childrenTowards: leftOut,
    node: leftOut,
    flow: leftOut,
    search: leftOut,
    ops: leftOut,
    chart: leftOut,
    trace: leftOut,
    trend: leftOut,
  };
}

export function exportedSource(result: ExportedResult): ResultSource {
  const { summary, graphs } = result;
  const kept = graphs.map((data) => new ExcerptGraph({ step: data.step, rank: data.rank }, data, result));
  const source: ResultSource = {
    id: null,
    summary,
    graph: (place) =>
      kept.find((graph) => samePlace(graph.place, place)) ??
      absentGraph(place, summary.graphs.find((graph) => samePlace(graph, place))?.nodes ?? 0),
    search: async (query, range) =>
      pageOf(
        kept.flatMap((graph) => graph.hits(query)),
        range,
      ),
    revised: () => source,
  };
  return source;
}

export async function unpackExport(base64: string): Promise<ExportedResult> {
  const packed = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const json = new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'));
  return (await new Response(json).json()) as ExportedResult;
}
