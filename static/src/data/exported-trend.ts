// A trend from the node details that an HTML export kept.
import { keyOf, samePlace } from './address';
import type { Statistics, TrendPoint, TrendQuery } from './job-types';
import type { ExportedResult, Figure, Place, SlotSide } from './types';

function figureOf(text = ''): Figure | null {
  if (text === 'nan' || text === 'inf' || text === '-inf') return text;
  if (text === 'True' || text === 'False') return Number(text === 'True');
  return Number.isFinite(parseFloat(text)) ? parseFloat(text) : null;
}

function statisticsOf(side?: SlotSide | null): Statistics | null {
  if (!side) return null;
  const { Max, Min, Mean, Norm } = side.fields;
  return { Max: figureOf(Max), Min: figureOf(Min), Mean: figureOf(Mean), Norm: figureOf(Norm) };
}

export function exportedTrend(result: ExportedResult, here: Place, query: TrendQuery): TrendPoint[] {
  const fixed = query.along === 'steps' ? 'rank' : 'step';
  const key = keyOf({ side: 'target', node: query.node });
  return result.summary.graphs
    .filter((graph) => graph[fixed] === here[fixed])
    .map(({ step, rank }) => {
      const slots = result.graphs.find((graph) => samePlace(graph, { step, rank }))?.nodes[key]?.slots.items;
      const slot = slots?.find(({ target }) => target?.node === query.node && target.label === query.slot);
      const error = slot?.error ?? null;
      return { step, rank, error, target: statisticsOf(slot?.target), golden: statisticsOf(slot?.golden) };
    });
}
