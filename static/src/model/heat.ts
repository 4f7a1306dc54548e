// The geometry of a job's heat map: ranks across, steps down. Where graphs outnumber the cells that fit, a cell
// stands for the worst of a block.
import type { GraphSummary, Place, State } from '../data/types';
import { errorShare } from './format';
import type { Size } from './layout';

export type Coordinate = keyof Place;
export const COORDINATES = ['step', 'rank'] as const;

const SMALLEST_CELL = 4;
const GRAVITY: State[] = ['pass', 'inherited', 'warning', 'error'];

/** A graph without a cause of its own may still carry an error from another. */
export function stateOf({ verdict, states }: GraphSummary): State {
  return verdict === 'pass' && states.inherited > 0 ? 'inherited' : verdict;
}

export function isNonFinite({ error }: GraphSummary): boolean {
  return typeof error === 'string';
}

function gravity(graph: GraphSummary): number {
  return 2 * GRAVITY.indexOf(stateOf(graph)) + errorShare(graph.error ?? 0);
}

function valuesOf(graphs: Place[], coordinate: Coordinate): number[] {
  return [...new Set(graphs.map((graph) => graph[coordinate]))].sort((a, b) => a - b);
}

/** The smallest of 1, 2, 4, 8... that is at least `least`. Ranks come in such groups. */
export function strideOf(least: number): number {
  return 2 ** Math.max(0, Math.ceil(Math.log2(least)));
}

/** The steps or the ranks, in bins of equal size. */
class Axis {
  readonly bins: number;
  /** Of one bin, in pixels. */
  readonly pitch: number;
  private readonly perBin: number;
  private readonly positions: Map<number, number>;

  constructor(
    private readonly values: number[],
    room: number,
    largestCell: number,
  ) {
    this.perBin = strideOf(values.length / Math.max(1, Math.floor(room / SMALLEST_CELL)));
    this.bins = Math.ceil(values.length / this.perBin);
    this.pitch = Math.min(largestCell, room / this.bins);
    this.positions = new Map(values.map((value, at) => [value, at]));
  }

  /** Whole pixels, so that cells have sharp edges. */
  edge(bin: number): number {
    return Math.round(bin * this.pitch);
  }

  /** -1 for a value that is not shown. */
  binOf(value: number): number {
    return Math.floor((this.positions.get(value) ?? -1) / this.perBin);
  }

  binAt(pixel: number): number {
    return Math.max(0, Math.min(this.bins - 1, Math.floor(pixel / this.pitch)));
  }

  /** The first and last value in these bins. */
  range(from: number, to = from): [number, number] {
    const inside = this.values.slice(from * this.perBin, (to + 1) * this.perBin);
    return [inside[0] ?? 0, inside.at(-1) ?? 0];
  }

  ticks(spacing: number): { at: number; value: number }[] {
    const stride = strideOf(spacing / this.pitch);
    return Array.from({ length: Math.ceil(this.bins / stride) }, (_, tick) => ({
      at: (tick * stride + 0.5) * this.pitch,
      value: this.range(tick * stride)[0],
    }));
  }
}

export interface Cell {
  row: number;
  column: number;
  /** The worst graph in it. Undefined where the job has none. */
  graph?: GraphSummary;
}

export class HeatGrid {
  readonly step: Axis;
  readonly rank: Axis;
  readonly cells: Cell[];

  /** `first`, the graph of the first suspect, is never hidden by another. */
  constructor(graphs: GraphSummary[], room: Size, largestCell: Size, first?: GraphSummary) {
    this.step = new Axis(valuesOf(graphs, 'step'), room.height, largestCell.height);
    this.rank = new Axis(valuesOf(graphs, 'rank'), room.width, largestCell.width);
    this.cells = Array.from({ length: this.step.bins * this.rank.bins }, (_, at) => ({
      row: Math.floor(at / this.rank.bins),
      column: at % this.rank.bins,
    }));
    const weight = (graph: GraphSummary) => (graph === first ? Infinity : gravity(graph));
    for (const graph of graphs) {
      const cell = this.cellOf(graph);
      if (cell && (!cell.graph || weight(graph) > weight(cell.graph))) cell.graph = graph;
    }
  }

  get size(): Size {
    return { width: this.rank.edge(this.rank.bins), height: this.step.edge(this.step.bins) };
  }

  cellOf({ step, rank }: Place): Cell | undefined {
    const row = this.step.binOf(step);
    const column = this.rank.binOf(rank);
    return row < 0 || column < 0 ? undefined : this.cells[row * this.rank.bins + column];
  }

  cellAt(x: number, y: number): Cell {
    return this.cells[this.step.binAt(y) * this.rank.bins + this.rank.binAt(x)] ?? { row: 0, column: 0 };
  }

  /** The rectangle that spans both cells. */
  box(from: Cell, to = from): Size & { x: number; y: number } {
    const gap = Math.min(this.step.pitch, this.rank.pitch) >= 16 ? 2 : 1;
    const x = this.rank.edge(Math.min(from.column, to.column));
    const y = this.step.edge(Math.min(from.row, to.row));
    return {
      x,
      y,
      width: this.rank.edge(Math.max(from.column, to.column) + 1) - x - gap,
      height: this.step.edge(Math.max(from.row, to.row) + 1) - y - gap,
    };
  }
}
