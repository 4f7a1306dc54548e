// What the page reads, whether from the REST API or from inside an HTML export.
// B stands for /api/v1/comparisons/{id}, and G for B/graphs/{step}/{rank}.
import type { Merge, Origin, Peer, PlacedNode } from './job-types';

export type Side = 'target' | 'golden';
export type State = 'pass' | 'inherited' | 'warning' | 'error' | 'unmatched' | 'not compared';
export type Verdict = 'pass' | 'warning' | 'error';
export type Overflow = 'medium' | 'high' | 'critical';
export type Direction = 'forward' | 'backward';
export type Kind = 'module' | 'api' | 'collection' | 'gradients';
export type Role = 'argument' | 'keyword' | 'output' | 'parameter' | 'gradient';
export type Basis = 'statistics' | 'checksum' | 'tensor' | 'structure' | 'nothing';
/** JSON has no non-finite numbers. */
export type Figure = number | 'nan' | 'inf' | '-inf';

export type Finding =
  | 'error-jumps' // the output's error is far above the inputs' and the noise
  | 'non-finite' // a new NaN or Inf
  | 'input-differs' // from the start
  | 'weight-differs'
  | 'scalar-differs'
  | 'shape-differs'
  | 'dtype-differs'
  | 'choice-flips' // top-k, argmax or a mask, on inputs that agree within noise
  | 'gap' // the error arose in unrecorded work between `facts.other` and this node
  | 'surplus-slot'
  | 'checksum-differs'
  | 'requires-grad'
  | 'inherited' // from `facts.other`, if that is known
  | 'ignored' // by the policy file, or an uninitialised buffer
  | 'no-data'
  | 'overflow' // the device recorded one
  | 'format-differs' // of a kernel's tensor on the device
  | 'drift' // no single jump, but far more than rounding explains
  | 'transfer-differs' // what arrived is not what `facts.other` sent
  | 'replicas-disagree'
  | 'sum-differs'; // a weight differs from its copy on the rank in `facts.other`

export type Rule =
  | 'same-name'
  | 'call-order'
  | 'same-place' // same path or attribute name below matched parents
  | 'same-weights'
  | 'same-inputs'
  | 'same-shapes' // same op and shapes, in sequence
  | 'same-op' // same op in sequence, though the shapes differ
  | 'fused'
  | 'forward-twin' // backward calls and gradients follow their forward calls
  | 'recomputed'
  | 'renumbered' // kernels whose names differ only in -op<N>, in order
  | 'original-ops' // kernels that replace the same ops of the model
  | 'original-ops-inferred' // the same, but no attribute says which outputs correspond
  | 'stored' // as the imported file has it
  | 'same-members' // containers whose contents are matched
  | 'layer-mapping'
  | 'manual';

/** The parts of a reason. Each is present only where the finding has it. */
export interface Facts {
  slot?: string;
  /** Max, Min, Mean or Norm; also shape, dtype, value, md5 or requires_grad. */
  field?: string;
  target?: string;
  golden?: string;
  other?: string;
  /** What an overflow record says, and which run has one. */
  record?: string;
  recorded_in?: Side | 'both';
  input_error?: Figure;
  output_error?: Figure;
  noise?: Figure;
}

export interface Place {
  step: number;
  rank: number;
}

export interface Suspect extends Place {
  node: string;
  golden: string | null;
  op: string;
  verdict: 'warning' | 'error';
  finding: Finding;
  reason: string;
  facts: Facts;
  /** file:line, and the text of that line. */
  source: string | null;
  code: string | null;
  /** Later causes at the same op or line: their number and the first few. */
  repeats: number;
  repeated_at: string[];
  /** The number of nodes that inherit its error, and a path through them that starts at the suspect. */
  consequences: number;
  path: string[];
  /** Only in a merged graph. */
  origin?: Origin;
}

export interface GraphSummary extends Place {
  nodes: number;
  matched: number;
  golden_nodes: number;
  golden_matched: number;
  coverage: number | null;
  verdict: Verdict;
  basis: Basis;
  /** Only for a kernel dump. */
  kernel_edges?: 'inferred' | 'ge-graph';
  micro_steps: number;
  /** Of the target's nodes. */
  states: Record<State, number>;
  suspects: number;
  /** The largest error of any output. Older results have none. */
  error?: Figure | null;
}

export interface Summary {
  schema: 1;
  kind: 'compare' | 'build';
  verdict: Verdict;
  target: string;
  golden: string | null;
  match: 'auto' | 'exact' | 'fuzzy';
  coverage: number | null;
  min_coverage: number;
  /** Why the verdict is an error, suspects aside: a cut file, a missing rank, low coverage. */
  problems: string[];
  notices: string[];
  graphs: GraphSummary[];
  /** The first hundred at most. */
  suspects: Suspect[];
}

/** GET B. GET /api/v1/comparisons gives a Page of these; `precigraph view` has exactly one. */
export interface Comparison {
  id: string;
  state: 'queued' | 'running' | 'done' | 'failed';
  summary: Summary | null;
}

/** Paged routes take `offset` and `limit` (200 by default, 1000 at most). */
export interface Page<Item> {
  total: number;
  offset: number;
  items: Item[];
}

/** In a query: node=NAME&side=SIDE, the target by default. */
export interface NodeRef {
  side: Side;
  node: string;
}

export type TaskClass = 'ai-core' | 'ai-cpu' | 'communication' | 'other' | 'unknown';

export interface KernelBrief {
  /** Its name without its scopes. */
  label: string;
  task_class: TaskClass;
  /** The profile's own word, and the duration in microseconds. */
  task_type: string | null;
  duration: number | null;
  /** How many ops of the model it replaces. */
  originals: number;
}

export interface KernelDetail {
  /** With its slashes: from a GE graph or a profile, or else rebuilt. */
  full_name: string;
  /** 65535 if unknown. */
  task: number;
  stream: number;
  in_ge_graph: boolean;
  added_by_compiler: boolean;
  duration_is_mean: boolean;
  originals: { name: string; type: string | null }[];
  passes: string[];
  overflow_record: string | null;
}

/** In a kernel dump, a kernel's execution is of the kind api, and a scope is a module whose name ends in "/". */
export interface NodeBrief {
  kernel?: KernelBrief;
  name: string;
  kind: Kind;
  op: string;
  /** A module's attribute path, such as layers.0.mlp; "" for the rest. */
  path: string;
  direction: Direction | null;
  call: number | null;
  micro_step: number | null;
  /** Position among its side's records. */
  order: number | null;
  overflow: Overflow | null;
  recomputed: boolean;
  /** Of the first output tensor. */
  dtype: string | null;
  shape: string | null;
  children: number;
}

/**
 * One line of the aligned tree. Every target node has a row, under its parent's. A golden node has a row of its own
 * only if no target node stands opposite it; that row sits under its parent's, next to its neighbours'.
 * A row is addressed by its target node, or failing that its golden node.
 */
export interface Row {
  target: NodeBrief | null;
  /** In a fused group the boundary nodes share a row, and each other member has one to itself. */
  golden: NodeBrief | null;
  state: State;
  worst: State;
  finding: Finding | null;
  /** The largest relative error among the outputs. */
  error: Figure | null;
  rule: Rule | null;
  /** For a member of a fused group: the group's size on each side, and its target boundary node. */
  group: { target: number; golden: number; boundary: string } | null;
  /** Child rows that pass the TreeFilter. */
  children: number;
}

/** Lists joined by commas. A row passes by its type or its name, and its task class. */
export interface OpFilter {
  op_type?: string;
  op_name?: string;
  task_class?: string;
}

/** GET G/sifting with an OpFilter: how many rows pass, and the terms that match nothing. */
export interface Sifting {
  passing: number;
  unused: string[];
}

/** Taken by children and node. `differences` keeps rows with anything but pass or not compared in or below them. */
export interface TreeFilter extends OpFilter {
  differences?: boolean;
  micro_step?: number;
}
// GET G/children?node&side gives a Page<Row>.

export interface SlotLink {
  node: string;
  slot: string;
}

export interface SlotSide {
  /** In a fused group, the member that the slot belongs to. */
  node: string;
  label: string;
  /** type, dtype, shape, Max, Min, Mean, Norm, md5, value, requires_grad, data_name and others, as text. */
  fields: Record<string, string>;
  producer: SlotLink | null;
  /** The first twenty. */
  consumers: SlotLink[];
  consumer_count: number;
}

export interface SlotRow {
  role: Role;
  target: SlotSide | null;
  golden: SlotSide | null;
  error: Figure | null;
  differences: ('shape' | 'dtype' | 'value' | 'checksum' | 'finiteness' | 'requires_grad' | 'format')[];
  /** "Max diff" to "NormRelativeErr", "Result", or "Cosine" and the other element-wise ones. */
  metrics: Record<string, string>;
  /** Its files were compared, so G/pictures can draw them. */
  pictures?: true;
  /** The verdict is about this slot. */
  blamed: boolean;
}

export interface SideDetail {
  kernel?: KernelDetail;
  source: string | null;
  code: string | null;
  short_stack: string[];
  stack: string[];
  /** On its own side, from a child of the root down to its parent. */
  ancestors: string[];
  /** The nodes of its match on this side. */
  members: string[];
  twin: string | null;
  /** The call that this one recomputes. */
  original: string | null;
  /** Of a communication call; 64 at most for each of its operations. */
  peers: Peer[];
  /** Null unless the graph was merged from several ranks. */
  merge: Merge | null;
}

/** GET G/node?node&side. */
export interface NodeDetail {
  row: Row;
  /** From a child of the root down to the row itself: each row's address and its index among its parent's
   * filtered rows, or null if the filter hides it. Empty for the root. */
  path: (NodeRef & { index: number | null })[];
  reason: string;
  facts: Facts;
  /** Target nodes: the one that handed it its largest error, and the one where that began. */
  upstream: string | null;
  cause: string | null;
  /** If the cause only brings the error into this graph: its node on another rank or in an earlier step. */
  comes_from: PlacedNode | null;
  /** Paged by slot_offset and slot_limit. */
  slots: Page<SlotRow>;
  target: SideDetail | null;
  golden: SideDetail | null;
}

/** GET G/children/towards?node&side gives one for each step of the node's path. Far above the node, `siblings` has a
 * total but no items. */
export interface Waypoint extends NodeRef {
  index: number | null;
  siblings: Page<Row>;
}

export interface FlowNode {
  node: NodeBrief;
  state: State;
  worst: State;
  error: Figure | null;
  partner: string | null;
  /** The target boundary node of its fused group. */
  group: string | null;
  /** Neither it nor anything in it passes the op filter. */
  filtered_out?: true;
}

/** `from` and `to` are positions among the module's children; -1 is the module's own input or output. */
export interface FlowEdge {
  from: number;
  to: number;
  shape: string;
  error: Figure | null;
}

/** GET G/flow?node&side&micro_step: a page of one side's children, and the inferred edges within that page.
 * `around=NAME` picks the page that holds that child. G/flow/towards gives a list of them. */
export interface Flow extends Page<FlowNode> {
  edges: FlowEdge[];
}

export interface SearchQuery extends OpFilter {
  /** Text, in any case, or with `regex` a pattern. Matches names on either side. */
  q?: string;
  regex?: boolean;
  /** Lists are joined by commas in a query. */
  state?: State[];
  overflow?: Overflow[];
  op?: string;
  direction?: Direction;
  micro_step?: number;
  /** Only nodes of this side. */
  side?: Side;
}

/** GET G/search, or B/search over all steps and ranks, gives a Page<Hit> in tree order. */
export interface Hit extends Place {
  row: Row;
}

/** GET G/ops: the values for SearchQuery.op, commonest first. */
export interface OpCount {
  op: string;
  count: number;
}

/** The worst record of one bucket. */
export interface ChartPoint {
  order: number;
  node: string;
  error: Figure;
  noise: Figure;
  state: State;
}

/** GET G/chart?from&to&buckets: target records `from` up to `to`. Buckets without a compared record are left out.
 * For one run alone, `error` is the largest output Norm. */
export interface Chart {
  records: number;
  from: number;
  to: number;
  points: ChartPoint[];
  /** The first record of each micro step. */
  micro_steps: number[];
}

// GET G/trace?node gives a Page<Row>: from that target node back to where its error began.

/** With one name null, the other's match is undone. */
export interface Edit {
  target: string | null;
  golden: string | null;
  descendants: boolean;
}

/** GET G/edits; POST G/edits with an Edit; DELETE G/edits/last. GET G/vis.config gives the manual pairs as a file,
 * and POST G/vis.config applies such a file as one undoable step. */
export interface Edits {
  edits: Edit[];
  summary: Summary;
}

export type RedumpTask = 'tensor' | 'statistics' | 'overflow';

/** GET B/redump takes the options of `precigraph redump`; the page uses these. */
export interface RedumpQuery {
  task: RedumpTask;
  node?: string;
  at_step?: number;
  at_rank?: number;
}

export interface RedumpChoice {
  level: 'L0' | 'L1' | 'mix' | 'L2';
  names: string[];
  steps: number[];
  ranks: number[];
  /** Over all its steps and ranks: what the configuration catches, those of them that were not chosen, and their size. */
  nodes: number;
  other_nodes: number;
  tensors: number;
  bytes: number;
}

export interface RedumpNote {
  id: 'make-folder' | 'rebuilt-names' | 'no-kernel-names';
  text: string;
}

export interface Redump {
  target: RedumpChoice | null;
  golden: RedumpChoice | null;
  files: { name: string; text: string }[];
  notes: RedumpNote[];
}

/** The body of every failed request, as application/problem+json. */
export interface Problem {
  title: string;
  status: number;
  detail: string;
}

/** One graph inside an HTML export. Keys are "target:NAME" or "golden:NAME". */
export interface ExportedGraph extends Place {
  /** Child rows that were kept, by their parent's address. */
  children: Record<string, Row[]>;
  /** Without `path`, which follows from `children`. */
  nodes: Record<string, Omit<NodeDetail, 'path'>>;
  flows: Record<string, Flow>;
  chart: Chart;
  rows_kept: number;
  rows_total: number;
}

/** What <script id="exported-result"> holds, deflated and in base64. */
export interface ExportedResult {
  summary: Summary;
  /** May be fewer than the summary lists. */
  graphs: ExportedGraph[];
}
