// Opens the result that the page is about.
import { batch, computed, effect, signal, untracked } from '@preact/signals';
import { samePlace } from '../data/address';
import { exportedSource, unpackExport } from '../data/exported';
import { Client, restSource } from '../data/rest';
import type { Job, ServerFacts } from '../data/service';
import type { ResultSource } from '../data/source';
import type { Comparison, OpFilter, Summary, TreeFilter } from '../data/types';
import { token } from './preferences';
import { changeView, view } from './view';

const POLL_MS = 250;

export type Session =
  | { phase: 'loading' | 'empty' }
  | { phase: 'home'; client: Client; server: ServerFacts }
  | { phase: 'job'; job: Job }
  | { phase: 'token'; refused: boolean }
  | { phase: 'error'; error: unknown }
  | { phase: 'ready'; source: ResultSource };

export const session = signal<Session>({ phase: 'loading' });
/** Whether this is `precigraph serve`, which has a home page. */
export const hasHome = signal(false);
export const source = computed(() => (session.value.phase === 'ready' ? session.value.source : null));
export const summary = computed(() => source.value?.summary ?? null);
/** One run alone, with no golden side. */
export const single = computed(() => summary.value?.kind === 'build');
/** More than one step or rank. */
export const isJob = computed(() => (summary.value?.graphs.length ?? 0) > 1);

export const graphSummary = computed(() => {
  const wanted = { step: view.step.value ?? -1, rank: view.rank.value ?? -1 };
  return summary.value?.graphs.find((graph) => samePlace(graph, wanted)) ?? null;
});

export const graph = computed(() => {
  const place = graphSummary.value;
  return place && source.value && source.value.graph({ step: place.step, rank: place.rank });
});

export const opFilter = computed<OpFilter>(() => ({
  op_type: view.opType.value,
  op_name: view.opName.value,
  task_class: view.taskClass.value,
}));

export const sceneFilter = computed<TreeFilter>(() => ({ ...opFilter.value, micro_step: view.micro.value }));

export const treeFilter = computed<TreeFilter>(() => ({
  ...sceneFilter.value,
  differences: view.differences.value,
}));

/** Opens on the answer: a view that names no graph or node gets the first suspect's. */
export function completeView(): void {
  const result = summary.peek();
  // The address has moved on to the home page or another comparison, and the session is about to follow.
  if (!result || (hasHome.peek() && view.comparison.peek() !== source.peek()?.id)) return;
  const step = view.step.peek();
  const rank = view.rank.peek();
  const candidates = [...result.suspects, ...result.graphs];
  const place =
    candidates.find((at) => at.step === (step ?? at.step) && at.rank === (rank ?? at.rank)) ?? candidates[0];
  if (!place) return;
  changeView({ comparison: source.peek()?.id ?? '', step: place.step, rank: place.rank });
  if (!view.node.peek() && 'node' in place) changeView({ node: place.node, side: 'target' });
}

function show(opened: ResultSource): void {
  batch(() => {
    session.value = { phase: 'ready', source: opened };
    completeView();
  });
}

/** Asks for everything anew, after an edit or a failure. */
export function refresh(next: Summary | null = summary.value): void {
  if (source.value && next) session.value = { phase: 'ready', source: source.value.revised(next) };
  else connect();
}

let attempts = 0;

function connect(): void {
  const attempt = ++attempts;
  if (!token.value) {
    session.value = { phase: 'token', refused: false };
    return;
  }
  const client = new Client(token.value, () => {
    if (attempt !== attempts) return;
    attempts++;
    session.value = { phase: 'token', refused: true };
  });

  async function open(): Promise<void> {
    const id = view.comparison.value;
    const [server, comparison] = await Promise.all([
      client.json<ServerFacts>('server').then((facts) => {
        hasHome.value = facts.mode === 'serve';
        return facts;
      }),
      client.comparison(id),
    ]);
    if (attempt !== attempts) return;
    if (server.mode === 'serve' && !id) {
      session.value = { phase: 'home', client, server };
    } else if (!comparison) {
      session.value = { phase: 'empty' };
    } else if (comparison.summary) {
      show(restSource(client, comparison.id, comparison.summary));
    } else {
      session.value = { phase: 'job', job: comparison as Comparison & Job };
      if (comparison.state === 'failed') return;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      await open();
    }
  }

  session.value = { phase: 'loading' };
  open().catch((error: unknown) => {
    if (attempt === attempts) session.value = { phase: 'error', error };
  });
}

export function signIn(typed: string): void {
  token.value = typed;
  if (session.value.phase === 'token') connect();
}

export function startSession(): void {
  const embedded = document.getElementById('exported-result')?.textContent;
  if (embedded) {
    unpackExport(embedded).then(
      (result) => {
        show(exportedSource(result));
      },
      (error: unknown) => {
        session.value = { phase: 'error', error };
      },
    );
    return;
  }
  let usedToken: string | undefined;
  effect(() => {
    const id = view.comparison.value;
    if (token.value === usedToken && id === source.peek()?.id) return;
    usedToken = token.value;
    untracked(connect);
  });
}
