// What the page reads about several steps and ranks. G is as in types.ts.
import type { Figure, Place } from './types';

export type Along = 'steps' | 'ranks';
export type Statistic = 'Max' | 'Min' | 'Mean' | 'Norm';
export type Statistics = Record<Statistic, Figure | null>;

export interface TrendQuery {
  /** A target node, and the label of one of its slots. */
  node: string;
  slot: string;
  along: Along;
}

/** GET G/trend?node&slot&along gives a Page of these, one for each graph of G's rank or of G's step.
 * A page that takes long ends early, so go on from its last item. */
export interface TrendPoint extends Place {
  error: Figure | null;
  /** Null where that graph has no such node or slot. */
  target: Statistics | null;
  golden: Statistics | null;
}

/** A target node somewhere in the job. */
export interface PlacedNode extends Place {
  node: string;
}

/** The other end of a communication call, in the same step and on the same side. */
export interface Peer {
  rank: number;
  node: string;
  /** What this end does. */
  role: 'send' | 'receive' | 'send_receive';
}

export type MergeKind =
  | 'replicas'
  | 'shards'
  | 'sum' // partial sums
  | 'diverged' // replicas that disagree
  | 'unknown'; // cannot be combined, so not compared

export interface MergedSlot {
  label: string;
  kind: MergeKind;
  /** What the ranks recorded, with fields as in SlotSide. */
  pieces: { rank: number; fields: Record<string, string> }[];
}

/** Where a node of a merged graph ran. */
export interface Origin {
  /** Its name on the first of the ranks. */
  node: string;
  ranks: number[];
  /** For a suspect, if that can be told. */
  rank_at_fault: number | null;
}

export interface Merge extends Origin {
  /** The tensors that several ranks hold, until 4,096 pieces are listed. */
  slots: MergedSlot[];
}
