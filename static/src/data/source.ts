// The one interface through which the page reads: rest.ts asks the server, exported.ts an HTML export.
import type { PictureQuery, Pictures } from './pictures';
import type { TrendPoint, TrendQuery } from './job-types';
import type {
  Chart,
  Edit,
  Edits,
  Flow,
  Hit,
  NodeDetail,
  NodeRef,
  OpCount,
  OpFilter,
  Page,
  Place,
  Redump,
  RedumpQuery,
  Row,
  SearchQuery,
  Sifting,
  Summary,
  TreeFilter,
  Waypoint,
} from './types';

export interface Range {
  offset: number;
  limit: number;
}

export interface FlowQuery extends OpFilter {
  limit: number;
  offset?: number;
  around?: string;
  micro_step?: number;
}

export interface ChartQuery {
  buckets: number;
  from?: number;
  to?: number;
}

export interface Editor {
  list(): Promise<Edits>;
  apply(edit: Edit): Promise<Edits>;
  undo(): Promise<Edits>;
  exportConfig(): Promise<Blob>;
  importConfig(file: Blob): Promise<Edits>;
}

/** One step and rank. Its answers never change; after an edit, take a new one. */
export interface GraphSource {
  readonly place: Place;
  /** Null where the result is read-only. */
  readonly editor: Editor | null;
  /** Null where nothing was left out. */
  readonly excerpt: { kept: number; total: number } | null;
  /** How many of the row's children were left out. */
  omittedBelow(row: Row): number;
  children(parent: NodeRef, filter: TreeFilter, range: Range): Promise<Page<Row>>;
  childrenTowards(ref: NodeRef, filter: TreeFilter, limit: number): Promise<Waypoint[]>;
  node(ref: NodeRef, filter: TreeFilter, slotOffset?: number): Promise<NodeDetail>;
  flow(parent: NodeRef, query: FlowQuery): Promise<Flow>;
  /** By depth; it may end early. Absent where asking for each is no slower. */
  flowsTowards?(ref: NodeRef, query: FlowQuery): Promise<Flow[]>;
  search(query: SearchQuery, range: Range): Promise<Page<Hit>>;
  ops(): Promise<OpCount[]>;
  /** Absent where ops cannot be filtered, as in an HTML export. */
  sift?(filter: OpFilter): Promise<Sifting>;
  chart(query: ChartQuery): Promise<Chart>;
  trace(node: string, range: Range): Promise<Page<Row>>;
  /** Absent where the dumps cannot be read. */
  pictures?: (query: PictureQuery) => Promise<Pictures>;
  trend(query: TrendQuery, range: Range): Promise<Page<TrendPoint>>;
}

export interface ResultSource {
  /** Null in an HTML export. */
  readonly id: string | null;
  readonly summary: Summary;
  graph(place: Place): GraphSource;
  /** Over all steps and ranks. */
  search(query: SearchQuery, range: Range): Promise<Page<Hit>>;
  /** Absent in an HTML export. */
  redump?(query: RedumpQuery): Promise<Redump>;
  /** The same result after an edit, with nothing remembered from before it. */
  revised(summary: Summary): ResultSource;
}

export type Failure = 'unauthorized' | 'unreachable' | 'refused' | 'left-out';

export class SourceError extends Error {
  constructor(
    readonly failure: Failure,
    detail = '',
  ) {
    super(detail);
  }
}
