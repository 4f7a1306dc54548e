// GET G/pictures?node&slot&rows&columns: one pair of tensors, element by element. Errors are absolute.
import type { Figure } from './types';

export interface PictureQuery {
  /** A target node, and the label of one of its slots. */
  node: string;
  slot: string;
  /** The heat map's axes; by default the last two that are longer than 1. */
  rows?: number;
  columns?: number;
}

export interface HeatAxis {
  /** Null where the tensor has too few. */
  axis: number | null;
  cells: number;
  /** How many indices a cell spans. */
  step: number;
}

export interface Pictures {
  shape: number[];
  /** Counts in equal bins from `low` to `high`, without NaN, Inf and masked elements. */
  values: { low: Figure; high: Figure; target: number[]; golden: number[] };
  /** `counts[i]` elements are off by at least 2 ** (first_exponent + i), and by less than twice that. */
  errors: { equal: number; non_finite: number; first_exponent: number; counts: number[] };
  /** The largest error in each cell, over all other axes, row by row. */
  heat: { rows: HeatAxis; columns: HeatAxis; errors: Figure[] };
  /** At most twenty, the worst first. */
  worst: { index: number[]; target: Figure; golden: Figure; error: Figure }[];
}
