// The search, and stepping through its hits.
import { computed, effect } from '@preact/signals';
import { refOfRow } from '../data/address';
import type { Range } from '../data/source';
import type { Hit, SearchQuery, Side } from '../data/types';
import { PAGE_SIZE, PagedList } from '../model/paged';
import { resource } from './resource';
import { isHere, jumpTo } from './selection';
import { graph, opFilter, source, treeFilter } from './session';
import { complain } from './toast';
import { type ViewChange, changeView, view } from './view';

export const NO_SEARCH: ViewChange = { q: '', state: [], overflow: [], op: '', direction: '', only: '' };

export const query = computed<SearchQuery | null>(() => {
  const terms = {
    q: view.q.value.trim(),
    state: view.state.value,
    overflow: view.overflow.value,
    op: view.op.value,
    direction: view.direction.value || undefined,
    side: view.only.value || undefined,
  };
  if (!Object.values(terms).some((term) => term?.length)) return null;
  return { ...terms, ...opFilter.value, regex: view.regex.value, micro_step: view.micro.value };
});

let running: Promise<unknown> = Promise.resolve();

export const hits = resource(() => {
  const asked = query.value;
  const scope = view.everywhere.value ? source.value : graph.value;
  if (!asked || !scope) return null;
  // Searches go one at a time, and those that typing has overtaken are dropped.
  const search = running.then(() =>
    asked === query.peek()
      ? PagedList.open((range: Range) => scope.search(asked, range), complain)
      : undefined,
  );
  running = search.catch(() => undefined);
  return search;
});

export function changeSearch(change: ViewChange): void {
  changeView({ ...change, hit: undefined, panel: 'search' });
}

/** The side to show a hit by: the golden only if asked for, or if only its name holds the text. */
export function sideOfHit({ row }: Hit): Side {
  const holds = (side: Side) => row[side]?.name.toLowerCase().includes(view.q.value.trim().toLowerCase());
  return view.only.value || (row.target && !holds('target') && holds('golden') ? 'golden' : 'target');
}

export function goToHit(hit: Hit, index: number): void {
  jumpTo(refOfRow(hit.row, sideOfHit(hit)), hit, { hit: index });
}

const FETCH_AHEAD_MS = 50;

// The result that Enter goes to next is fetched ahead, so that going there takes one frame. The source remembers it.
effect(() => {
  const { value, loading } = hits.state.value;
  const list = loading ? undefined : value;
  const hit = list?.total ? list.at(((view.hit.value ?? -1) + 1) % list.total) : undefined;
  const current = graph.value;
  if (!hit || !current || !isHere(hit)) return;
  const ref = refOfRow(hit.row, sideOfHit(hit));
  const filter = treeFilter.value;
  const timer = setTimeout(
    () => Promise.allSettled([current.node(ref, filter), current.childrenTowards(ref, filter, PAGE_SIZE)]),
    FETCH_AHEAD_MS,
  );
  return () => clearTimeout(timer);
});

export async function stepHit(by: 1 | -1): Promise<void> {
  view.panel.value = 'search';
  const list = await hits.settled();
  if (!list?.total) return;
  const index = ((view.hit.value ?? (by > 0 ? -1 : 0)) + by + list.total) % list.total;
  const hit = await list.fetch(index);
  if (hit) goToHit(hit, index);
}
