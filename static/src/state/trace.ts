// The way from a node back to where its error began, through other ranks and steps if it came from there.
import { samePlace } from '../data/address';
import type { Peer, PlacedNode } from '../data/job-types';
import { type Range, type ResultSource, SourceError } from '../data/source';
import type { Hit, Page } from '../data/types';
import { t } from '../i18n';
import { PagedList } from '../model/paged';
import { resource } from './resource';
import { detail, jumpTo } from './selection';
import { graph, source } from './session';
import { complain, say } from './toast';
import { type ViewChange, view } from './view';

const MOST_LEGS = 200;

/** The part of the way that lies in one graph. */
interface Leg extends PlacedNode {
  cause: string;
}

/** An export may have left the rest of the way out. */
async function legsFrom(result: ResultSource, start: PlacedNode): Promise<Leg[]> {
  const legs: Leg[] = [];
  const isNew = (at: PlacedNode) => !legs.some((leg) => leg.node === at.node && samePlace(leg, at));
  for (let at: PlacedNode | null = start; at && isNew(at) && legs.length < MOST_LEGS; ) {
    const { step, rank, node }: PlacedNode = at;
    try {
      const { cause, comes_from } = await result.graph({ step, rank }).node({ side: 'target', node }, {});
      legs.push({ step, rank, node, cause: cause ?? node });
      at = comes_from;
    } catch (error) {
      if (legs.length && error instanceof SourceError && error.failure === 'left-out') break;
      throw error;
    }
  }
  return legs;
}

async function openTrace(result: ResultSource, start: PlacedNode) {
  const legs = await legsFrom(result, start);

  async function load({ offset, limit }: Range): Promise<Page<Hit>> {
    const items: Hit[] = [];
    let total = 0;
    for (const { step, rank, node } of legs) {
      const range = { offset: Math.max(0, offset - total), limit: Math.max(1, limit - items.length) };
      const page = await result.graph({ step, rank }).trace(node, range);
      items.push(...page.items.map((row) => ({ step, rank, row })));
      total += page.total;
    }
    return { total, offset, items: items.slice(0, limit) };
  }
  return { rows: await PagedList.open(load, complain), legs };
}

export const trace = resource(() => {
  const node = view.trace.value;
  const step = view.traceStep.value ?? graph.value?.place.step;
  const rank = view.traceRank.value ?? graph.value?.place.rank;
  if (!node || !source.value || step === undefined || rank === undefined) return null;
  return openTrace(source.value, { step, rank, node });
});

/** Keeps a trace on screen when the selection goes to another graph. */
export function traceFrom({ step, rank, node }: PlacedNode): ViewChange {
  return { trace: node, traceStep: step, traceRank: rank, panel: 'trace' };
}

/** Lists the way from the selection back to where its error began, and goes there. */
export async function traceBack(): Promise<void> {
  const node = await detail.settled();
  if (!node || !graph.value || !source.value) return;
  const from = node.row.target?.name;
  if (!from || !node.cause) return say(t().nothingToTrace);
  if (node.cause === from && !node.comes_from) return say(t().beginsHere);
  const start = { ...graph.value.place, node: from };
  const last = (await legsFrom(source.value, start)).at(-1);
  if (!last || detail.state.value.value !== node) return;
  if (last.cause === from && samePlace(last, start)) say(t().failure['left-out']);
  else jumpTo({ side: 'target', node: last.cause }, last, traceFrom(start));
}

/** The selected node's peers; the one that its error comes from is first. */
export function peers(): Peer[] {
  const node = detail.state.value.value;
  const all = node?.[view.side.value]?.peers ?? [];
  const brings = (peer: Peer) => peer.rank === node?.comes_from?.rank && peer.node === node.comes_from.node;
  return [...all.filter(brings), ...all.filter((peer) => !brings(peer))];
}

export function goToPeer({ rank, node }: Peer): void {
  if (graph.value) jumpTo({ side: view.side.value, node }, { step: graph.value.place.step, rank });
}

export async function goToFirstPeer(): Promise<void> {
  await detail.settled();
  const [peer] = peers();
  if (peer) goToPeer(peer);
  else say(t().job.noPeer);
}
