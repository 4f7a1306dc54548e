// The list of comparisons, and what stands in for one that has no result.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Client } from '../../data/rest';
import { type Job, type ServerFacts, type Source, download, isUnfinished } from '../../data/service';
import { t } from '../../i18n';
import { words } from '../../i18n/home';
import { formatError, formatShare, lastSegments } from '../../model/format';
import { chooseLabel, linkTo, mayWrite, reload } from '../../state/home';
import { language } from '../../state/preferences';
import { complain } from '../../state/toast';
import { Empty, Select } from '../controls';
import { StateIcon } from '../icons';

const SHORT_COMMIT = 8;

export function formatTime(time: string): string {
  return new Date(time).toLocaleString(language.value, {
    dateStyle: 'medium',
    timeStyle: 'short',
    hourCycle: 'h23',
  });
}

function nameOf({ baseline, path = '.', upload }: Source): string {
  return baseline ?? (upload && path === '.' ? words().uploaded : lastSegments(path, 2));
}

function outcomeOf({ state, cancelled, verdict }: Job): string {
  return state === 'done' ? t().state[verdict ?? 'error'] : words().state[cancelled ? 'cancelled' : state];
}

function Progress({ job: { state, progress } }: { job: Job }): JSX.Element | null {
  if (state !== 'running') return null;
  const { done = 0, total = 0, tensors } = progress ?? {};
  return (
    <span class="home-row">
      <progress
        aria-label={words().state.running}
        {...(progress && { value: tensors ?? done / (total || 1) })}
      />
      {total > 1 && words().graphs(done, total)}
    </span>
  );
}

interface RowProps {
  job: Job;
  client: Client;
  server: ServerFacts;
}

function Actions({ job, client, server }: RowProps): JSX.Element {
  const [armed, setArmed] = useState(false);
  const send = (route: string, method: string) =>
    client.send(`comparisons/${job.id}${route}`, method).then(reload, complain);
  return (
    <div class="home-row">
      {job.state === 'done' && (
        <Select
          label={words().download}
          value=""
          options={['', 'result', ...server.formats].map(
            (format) => [format, format || words().download] as const,
          )}
          onChange={(format) => {
            if (format) download(client, job.id, format).catch(complain).finally(reload);
          }}
        />
      )}
      {mayWrite.value &&
        (isUnfinished(job) ? (
          <button key="cancel" type="button" class="link" onClick={() => void send('/cancel', 'POST')}>
            {words().cancel}
          </button>
        ) : (
          <button
            key="delete"
            type="button"
            class={armed ? 'link armed' : 'link'}
            onBlur={() => setArmed(false)}
            onClick={({ detail: clicks }) => (armed && clicks < 2 ? void send('', 'DELETE') : setArmed(true))}
          >
            {armed ? words().reallyRemove : words().remove}
          </button>
        ))}
    </div>
  );
}

function JobRow({ job, client, server }: RowProps): JSX.Element {
  const { target, golden, result } = job.request;
  const runs = [result ?? target, golden].flatMap((source) => (source ? [nameOf(source)] : []));
  return (
    <tr>
      <th scope="row" data-state={job.verdict ?? (job.error && !job.cancelled ? 'error' : '')}>
        <a href={linkTo(job.id)}>
          {job.verdict && <StateIcon state={job.verdict} label="" />}
          {outcomeOf(job)}
        </a>
      </th>
      <td class="finding">
        <Progress job={job} />
        {job.cancelled ? null : job.error ? t().message(job.error) : <code>{job.first_suspect}</code>}
      </td>
      <td>
        {Object.entries(job.labels)
          .sort(([a], [b]) => Number(b === 'project') - Number(a === 'project'))
          .map(([name, value]) => (
            <button
              key={name}
              type="button"
              class="tag"
              title={`${name}=${value}`}
              onClick={() => chooseLabel(name, value)}
            >
              {name === 'commit' ? value.slice(0, SHORT_COMMIT) : value}
            </button>
          ))}
      </td>
      <td class="finding">
        {runs.map((run, index) => (
          <p key={index} class={index ? 'golden-run' : undefined}>
            {index ? `${t().versus} ${run}` : run}
          </p>
        ))}
      </td>
      <td class="figure">{job.worst_error !== null && formatError(job.worst_error)}</td>
      <td class="figure">{job.coverage !== null && formatShare(job.coverage)}</td>
      <td class="figure">
        <time dateTime={job.created}>{formatTime(job.created)}</time>
      </td>
      <td>
        <Actions job={job} client={client} server={server} />
      </td>
    </tr>
  );
}

export function JobTable({ jobs, ...rest }: Omit<RowProps, 'job'> & { jobs: Job[] }): JSX.Element {
  return (
    <table class="jobs">
      <thead>
        <tr>
          <th>{words().outcome}</th>
          <th>{words().firstSuspect}</th>
          <th>{words().labels}</th>
          <th>{words().runs}</th>
          <th class="figure">{words().worstError}</th>
          <th class="figure">{words().coverage}</th>
          <th class="figure">{words().when}</th>
          <th aria-label={words().actions} />
        </tr>
      </thead>
      <tbody>
        {jobs.map((job) => (
          <JobRow key={job.id} job={job} {...rest} />
        ))}
      </tbody>
    </table>
  );
}

export function JobStatus({ job }: { job: Job }): JSX.Element {
  return (
    <Empty>
      <div class="job-status" role="status">
        <h1>{outcomeOf(job)}</h1>
        <Progress job={job} />
        {!job.cancelled && job.error && <p>{t().message(job.error)}</p>}
        <a href="#">{words().home}</a>
      </div>
    </Empty>
  );
}
