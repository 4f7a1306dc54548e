// The aligned tree as a list of lines. Only open rows are held, each with its position among its siblings, so
// finding a line costs the same whether a module has ten children or a million.
import { type Key, ROOT_KEY, keyOf, keyOfRow, refOfKey } from '../data/address';
import type { GraphSource } from '../data/source';
import type { NodeRef, Page, Row, TreeFilter } from '../data/types';
import { PAGE_SIZE, PagedList } from './paged';

interface Position {
  parent: Key;
  /** Null if the filter hides the row. */
  index: number | null;
  /** The number of its children, if the row itself was seen. */
  children?: number;
}

/** An open row, or the root. */
export interface Branch {
  key: Key;
  parent?: Branch;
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
    if (branch.parent) {
      this.open.add(branch.key);
      branch.depth = branch.parent.depth + 1;
    }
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

  private notePositions(parent: Key, page: Page<Row>): Page<Row> {
    page.items.forEach((row, at) =>
      this.positions.set(keyOfRow(row), { parent, index: page.offset + at, children: row.children }),
    );
    return page;
  }

  private rowsOf(parent: Key): PagedList<Row> {
    let list = this.lists.get(parent);
    if (!list) {
      list = new PagedList(
        async (range) =>
          this.notePositions(parent, await this.graph.children(refOfKey(parent), this.filter, range)),
        this.onError,
      );
      this.lists.set(parent, list);
    }
    return list;
  }

  /** Learns where a node's row is, and returns that row's key. A name that the graph lacks gives the root's.
   * Only a row that is about to be looked at needs the rows around it. */
  private async find(key: Key, limit: 1 | typeof PAGE_SIZE): Promise<Key> {
    if (this.positions.has(key)) return key;
    const way = await this.graph.childrenTowards(refOfKey(key), this.filter, limit).catch(() => []);
    let parent = ROOT_KEY;
    for (const step of way) {
      this.positions.set(keyOf(step), { parent, index: step.index });
      this.notePositions(parent, step.siblings);
      this.rowsOf(parent).add(limit === PAGE_SIZE ? step.siblings : { ...step.siblings, items: [] });
      parent = keyOf(step);
    }
    return parent;
  }

  /** Opens the pinned rows and those above the selection, and loads what is needed to count their lines. */
  async shape(pinned: readonly Key[], selection: NodeRef | null): Promise<Shape> {
    // Most pinned rows lie on the way to one of these two.
    const [selected] = await Promise.all([
      selection ? this.find(keyOf(selection), PAGE_SIZE) : ROOT_KEY,
      ...pinned.slice(-1).map((key) => this.find(key, 1)),
    ]);
    await Promise.all(pinned.map((key) => this.find(key, 1)));
    const path: Position[] = [];
    for (let at = this.positions.get(selected); at; at = this.positions.get(at.parent)) path.unshift(at);

    const branches = new Map<Key, Branch>();
    for (const key of new Set([ROOT_KEY, ...path.map(({ parent }) => parent), ...pinned])) {
      const index = key === ROOT_KEY ? 0 : (this.positions.get(key)?.index ?? null);
      if (index !== null)
        branches.set(key, { key, index, depth: 0, rows: this.rowsOf(key), branches: [], lines: 0 });
    }
    // Rows load as they come on screen, but those of the module just opened are waited for, so that nothing flickers.
    await Promise.all(
      Array.from(branches.values(), ({ key, rows }) => {
        if (key !== pinned.at(-1)) rows.total ??= this.positions.get(key)?.children;
        return rows.total ?? rows.fetch(0);
      }),
    );
    for (const branch of branches.values()) {
      const above = this.positions.get(branch.key);
      branch.parent = above && branches.get(above.parent);
      if (branch.rows.total) branch.parent?.branches.push(branch);
    }
    return new Shape(branches.get(ROOT_KEY) as Branch, selection, path);
  }
}
