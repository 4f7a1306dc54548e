// The aligned tree as a list of lines. Only open rows are held, each with its position among its siblings, so
// finding a line costs the same whether a module has ten children or a million.
import { type Key, ROOT_KEY, keyOf, keyOfRow, refOfKey } from '../data/address';
import type { GraphSource } from '../data/source';
import type { NodeRef, Row, TreeFilter } from '../data/types';
import { PagedList } from './paged';

interface Position {
  parent: Key;
  /** Null if the filter hides the row. */
  index: number | null;
}

/** An open row, or the root. */
export interface Branch {
  key: Key;
  row: Row | undefined;
  index: number;
  depth: number;
  rows: PagedList<Row>;
  /** Its open children, in order. */
  branches: Branch[];
  /** The lines below it, at all depths. */
  lines: number;
}

/** The tree with one set of rows open. */
export class Shape {
  readonly open = new Set<Key>();
  readonly lines: number;
  /** Null without a selection, or if the filter hides it. */
  readonly selectedLine: number | null;

  constructor(
    private readonly root: Branch,
    readonly selection: NodeRef | null,
    selectedPath: Position[],
  ) {
    this.lines = this.measure(root);
    this.selectedLine = this.lineOf(selectedPath);
  }

  private measure(branch: Branch): number {
    if (branch !== this.root) this.open.add(branch.key);
    branch.branches.sort((a, b) => a.index - b.index);
    branch.lines = branch.branches.reduce((sum, child) => sum + this.measure(child), branch.rows.total ?? 0);
    return branch.lines;
  }

  private lineOf(path: Position[]): number | null {
    let line = -1;
    let branch: Branch | undefined = this.root;
    for (const { index } of path) {
      if (index === null || !branch) return null;
      line += 1 + index;
      for (const child of branch.branches) if (child.index < index) line += child.lines;
      branch = branch.branches.find((child) => child.index === index);
    }
    return line < 0 ? null : line;
  }

  /** The branch that a line is a child of, and its index there. */
  locate(line: number, branch: Branch = this.root): { branch: Branch; index: number } {
    let index = line;
    for (const child of branch.branches) {
      if (index <= child.index) break;
      if (index <= child.index + child.lines) return this.locate(index - child.index - 1, child);
      index -= child.lines;
    }
    return { branch, index };
  }

  fetchRow(line: number): Promise<Row | undefined> {
    const { branch, index } = this.locate(line);
    return branch.rows.fetch(index);
  }
}

/** What is known of one graph's tree under one filter. */
export class Outline {
  private readonly lists = new Map<Key, PagedList<Row>>();
  private readonly positions = new Map<Key, Position>();

  constructor(
    private readonly graph: GraphSource,
    private readonly filter: TreeFilter,
    private readonly onError: (error: unknown) => void,
  ) {}

  private rowsOf(parent: Key): PagedList<Row> {
    let list = this.lists.get(parent);
    if (!list) {
      list = new PagedList(async (range) => {
        const page = await this.graph.children(refOfKey(parent), this.filter, range);
        page.items.forEach((row, at) =>
          this.positions.set(keyOfRow(row), { parent, index: page.offset + at }),
        );
        return page;
      }, this.onError);
      this.lists.set(parent, list);
    }
    return list;
  }

  /** The positions from the root down to a node's row. Empty for a name that the graph does not have. */
  private async pathTo(key: Key): Promise<Position[]> {
    let last = key;
    if (!this.positions.has(key)) {
      const detail = await this.graph.node(refOfKey(key), this.filter).catch(() => null);
      last = ROOT_KEY;
      for (const step of detail?.path ?? []) {
        this.positions.set(keyOf(step), { parent: last, index: step.index });
        last = keyOf(step);
      }
    }
    const path: Position[] = [];
    for (let at = this.positions.get(last); at; at = this.positions.get(at.parent)) path.unshift(at);
    return path;
  }

  /** Opens the pinned rows and those above the selection, and loads what is needed to count their lines. */
  async shape(pinned: readonly Key[], selection: NodeRef | null): Promise<Shape> {
    const [path] = await Promise.all([
      selection ? this.pathTo(keyOf(selection)) : [],
      ...pinned.map((key) => this.pathTo(key)),
    ]);
    const wanted = new Map(path.map(({ parent, index }) => [parent, index]));
    const branches = new Map<Key, Branch>();

    await Promise.all(
      [...new Set([ROOT_KEY, ...wanted.keys(), ...pinned])].map(async (key) => {
        const { parent, index } = this.positions.get(key) ?? { index: null };
        if (key !== ROOT_KEY && index === null) return;
        const rows = this.rowsOf(key);
        const [row] = await Promise.all([
          parent && index !== null ? this.rowsOf(parent).fetch(index) : undefined,
          rows.total === undefined || wanted.has(key) ? rows.fetch(wanted.get(key) ?? 0) : undefined,
        ]);
        branches.set(key, { key, row, index: index ?? 0, depth: 0, rows, branches: [], lines: 0 });
      }),
    );

    for (const branch of branches.values()) {
      let above = this.positions.get(branch.key);
      if (above && branch.rows.total) branches.get(above.parent)?.branches.push(branch);
      for (; above; above = this.positions.get(above.parent)) branch.depth++;
    }
    return new Shape(branches.get(ROOT_KEY) as Branch, selection, path);
  }
}
