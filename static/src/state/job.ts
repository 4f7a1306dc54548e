// The job as a whole: the part of it that the heat map shows, and the selected node's trends.
import { computed } from '@preact/signals';
import { samePlace } from '../data/address';
import type { Along, TrendPoint } from '../data/job-types';
import type { GraphSummary, Place, Suspect } from '../data/types';
import { COORDINATES, type Coordinate } from '../model/heat';
import { resource } from './resource';
import { detail, goToPlace } from './selection';
import { graph, graphSummary, isJob, summary } from './session';
import { changeView, navigate, view } from './view';

const TREND_PAGE = 1000;

/** Where the first suspect is. */
export const firstGraph = computed(() => {
  const first = summary.value?.suspects[0];
  return first && summary.value?.graphs.find((each) => samePlace(each, first));
});

const RANGES = { step: view.steps, rank: view.ranks };

function isInZoom(place: Place): boolean {
  return COORDINATES.every((coordinate) => {
    const [, from = 0, to = Infinity] = /^(\d+)-(\d+)$/.exec(RANGES[coordinate].value) ?? [];
    return place[coordinate] >= Number(from) && place[coordinate] <= Number(to);
  });
}

/** A zoom that holds nothing shows everything. */
export const zoomedGraphs = computed(() => {
  const all = summary.value?.graphs ?? [];
  const inside = all.filter(isInZoom);
  return inside.length ? inside : all;
});

export function zoomJob(steps: number[] = [], ranks: number[] = []): void {
  navigate({ steps: steps.join('-'), ranks: ranks.join('-') });
}

/** The graphs that differ from the current one in this coordinate alone. */
export function graphsAlong(coordinate: Coordinate): GraphSummary[] {
  const fixed = coordinate === 'step' ? 'rank' : 'step';
  return summary.value?.graphs.filter((each) => each[fixed] === graphSummary.value?.[fixed]) ?? [];
}

export function moveInJob(coordinate: Coordinate, by: 1 | -1): void {
  const line = graphsAlong(coordinate);
  const next = line[line.findIndex((each) => each === graphSummary.value) + by];
  if (!next) return;
  goToPlace(next);
  if (!isInZoom(next)) changeView({ steps: '', ranks: '' });
}

/** The selected node's slots that have statistics. */
export const trendSlots = computed(() => {
  const node = detail.state.value.value;
  return (node?.slots.items ?? []).flatMap(({ role, target, blamed }) =>
    target && target.node === node?.row.target?.name && 'Max' in target.fields
      ? [{ label: target.label, blamed, isResult: role === 'output' || role === 'gradient' }]
      : [],
  );
});

/** The chosen slot if this node has it, or else the blamed one, or else the first output. */
export const trendSlot = computed(() => {
  const slots = trendSlots.value;
  return (
    slots.find(({ label }) => label === view.slot.value) ??
    slots.find(({ blamed }) => blamed) ??
    slots.find(({ isResult }) => isResult) ??
    slots[0]
  )?.label;
});

/** If the selected node is a suspect in that graph. */
export function verdictAt(place: Place): Suspect['verdict'] | undefined {
  const name = detail.state.value.value?.row.target?.name ?? '';
  return summary.value?.suspects.find((suspect) => suspect.node === name && samePlace(suspect, place))
    ?.verdict;
}

const trendShown = computed(() => isJob.value && view.tab.value === 'trend');

function trend(along: Along, coordinate: Coordinate) {
  let questions = 0;
  return resource<TrendPoint[]>(() => {
    const question = ++questions;
    if (!trendShown.value || graphsAlong(coordinate).length < 2) return null;
    const current = graph.value;
    const node = detail.state.value.value?.row.target?.name;
    const slot = trendSlot.value;
    if (!current || !node || !slot) return null;

    async function from(known: TrendPoint[]): Promise<TrendPoint[]> {
      if (!current || !node || !slot || question !== questions) return known;
      const page = await current.trend({ node, slot, along }, { offset: known.length, limit: TREND_PAGE });
      const points = known.concat(page.items);
      return page.items.length && points.length < page.total ? from(points) : points;
    }
    return from([]);
  });
}

export const trends = { step: trend('steps', 'step'), rank: trend('ranks', 'rank') };
