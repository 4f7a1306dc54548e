// The service's home page: filters, the history and the list of comparisons.
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Client } from '../../data/rest';
import { type Job, type Label, type Point, type ServerFacts, isUnfinished } from '../../data/service';
import type { Page } from '../../data/types';
import { describeError, t } from '../../i18n';
import { words } from '../../i18n/home';
import {
  PAGE_SIZE,
  chooseLabel,
  chosenLabel,
  filter,
  filterQuery,
  formShown,
  mayWrite,
  reload,
  revision,
} from '../../state/home';
import { useResource } from '../../state/resource';
import { changeView, navigate, view } from '../../state/view';
import { Empty, Loading, Select } from '../controls';
import { History } from './History';
import { JobTable } from './JobTable';
import { NewComparison } from './NewComparison';

const BUSY_POLL_MS = 500;
const IDLE_POLL_MS = 5000;
const HISTORY_LENGTH = 120;
const USUAL_LABELS = ['project', 'branch'];

function Filters({ labels }: { labels: Label[] }): JSX.Element {
  const names = new Set([
    ...USUAL_LABELS.filter((usual) => labels.some(({ name }) => name === usual)),
    ...view.label.value.map((label) => label.replace(/=.*/s, '')),
  ]);
  return (
    <>
      <input
        id="find"
        type="text"
        autocomplete="off"
        aria-label={words().search}
        placeholder={words().search}
        value={view.find.value}
        onInput={(event) => changeView({ find: event.currentTarget.value, skip: undefined })}
      />
      {Array.from(names, (name) => {
        const values = new Set([
          '',
          chosenLabel(name),
          ...(labels.find((at) => at.name === name)?.values ?? []),
        ]);
        return (
          <Select
            key={name}
            label={name}
            value={chosenLabel(name)}
            options={[...values].sort().map((value) => [value, value || words().any(name)] as const)}
            onChange={(value) => chooseLabel(name, value)}
          />
        );
      })}
      <Select<typeof view.outcome.value>
        label={words().outcome}
        value={view.outcome.value}
        options={[
          ['', words().anyOutcome],
          ['pass', t().state.pass],
          ['warning', t().state.warning],
          ['error', t().state.error],
          ['failed', words().state.failed],
          ['unfinished', words().unfinished],
        ]}
        onChange={(outcome) => filter({ outcome })}
      />
    </>
  );
}

function Pager({ page: { offset, total, items } }: { page: Page<Job> }): JSX.Element | null {
  if (total <= PAGE_SIZE && !offset) return null;
  const turn = (by: number) => navigate({ skip: Math.max(0, offset + by) || undefined });
  return (
    <nav class="home-row">
      <span class="spring" />
      {Math.min(offset + 1, total)}–{Math.min(offset + items.length, total)} / {total}
      <button type="button" class="button" disabled={!offset} onClick={() => turn(-PAGE_SIZE)}>
        {words().newer}
      </button>
      <button
        type="button"
        class="button"
        disabled={offset + PAGE_SIZE >= total}
        onClick={() => turn(PAGE_SIZE)}
      >
        {words().older}
      </button>
    </nav>
  );
}

export function Home({ client, server }: { client: Client; server: ServerFacts }): JSX.Element {
  const { value, error, loading } = useResource(() => {
    void revision.value;
    return Promise.all([
      client.json<Page<Job>>(
        `comparisons?${filterQuery(true)}&limit=${PAGE_SIZE}&offset=${view.skip.value ?? 0}`,
      ),
      client.json<Page<Point>>(`history?${filterQuery(false)}&limit=${HISTORY_LENGTH}`),
    ]);
  });
  const { value: labels = [] } = useResource(() => {
    void revision.value;
    return client.json<Label[]>('labels');
  });
  const [jobs, history] = value ?? [];
  const busy = jobs?.items.some(isUnfinished);
  const filtered = view.label.value.length > 0 || view.find.value || view.outcome.value;

  useEffect(() => {
    if (loading) return;
    const timer = setTimeout(reload, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
    return () => clearTimeout(timer);
  }, [loading, busy, value, error]);

  return (
    <main class="home">
      <div class="home-row">
        <h1>{words().comparisons}</h1>
        <span class="spring" />
        <Filters labels={labels} />
        {mayWrite.value && (
          <button
            type="button"
            class="button primary"
            aria-keyshortcuts="n"
            onClick={() => (formShown.value = true)}
          >
            {words().create}
          </button>
        )}
      </div>
      {error !== undefined && <p role="alert">{describeError(error)}</p>}
      {!jobs && loading && <Loading />}
      {history && history.items.length > 1 && <History points={history.items} />}
      {jobs && jobs.total === 0 && <Empty>{filtered ? words().noMatch : words().none}</Empty>}
      {jobs && jobs.total > 0 && <JobTable jobs={jobs.items} client={client} server={server} />}
      {jobs && <Pager page={jobs} />}
      {formShown.value && <NewComparison client={client} server={server} />}
    </main>
  );
}
