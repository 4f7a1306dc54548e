// The configurations for a second, narrower dump: to read, copy and download.
import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { SIDES } from '../data/address';
import type { Redump, RedumpQuery } from '../data/types';
import { t } from '../i18n';
import { useResource } from '../state/resource';
import { selected } from '../state/selection';
import { graph, source } from '../state/session';
import { copyText } from '../state/toast';
import { Failure, IconButton, Loading, Sheet, Tabs } from './controls';

const TASKS = ['tensor', 'statistics', 'overflow'] as const;
const asked = signal<RedumpQuery | null>(null);

function redumpSelected(): void {
  const place = graph.value?.place;
  const node = selected.value?.node;
  if (place && node) asked.value = { task: 'tensor', node, at_step: place.step, at_rank: place.rank };
}

export function RedumpButton({ of }: { of: 'suspects' | 'node' }): JSX.Element | null {
  if (!source.value?.redump) return null;
  return of === 'node' ? (
    <IconButton icon="redump" label={t().kernel.redumpNode} onClick={redumpSelected} />
  ) : (
    <button type="button" class="button redump-suspects" onClick={() => (asked.value = { task: 'tensor' })}>
      {t().kernel.redumpSuspects}
    </button>
  );
}

function File({ name, text, open }: Redump['files'][number] & { open: boolean }): JSX.Element {
  return (
    <div class="redump-file">
      <details open={open}>
        <summary>{name}</summary>
        <pre>{text}</pre>
      </details>
      <IconButton icon="copy" label={`${t().copy} ${name}`} onClick={() => copyText(text)} />
      <a
        class="link"
        download={name.replace('/', '_')}
        href={`data:application/json;charset=utf-8,${encodeURIComponent(text)}`}
      >
        {t().kernel.download}
      </a>
    </div>
  );
}

function Plan(): JSX.Element {
  const { value: plan, error } = useResource(
    () => (asked.value && source.value?.redump?.(asked.value)) ?? null,
  );
  if (error) return <Failure error={error} />;
  if (!plan) return <Loading />;
  return (
    <>
      {SIDES.map((side) => {
        const choice = plan[side];
        return (
          choice && (
            <p>
              <b>{t().side[side]}</b>
              {t().kernel.choice(choice)}
              {choice.nodes > 0 && ` · ${t().kernel.estimate(choice)}`}
            </p>
          )
        );
      })}
      {plan.files.map((file, at) => (
        <File key={file.name} {...file} open={at === 0} />
      ))}
      {plan.notes.map((note) => (
        <p class="note">{t().kernel.note(note)}</p>
      ))}
    </>
  );
}

export function RedumpDialog(): JSX.Element | null {
  const query = asked.value;
  if (!query) return null;
  return (
    <Sheet
      title={t().kernel.redump}
      kind="redump"
      tools={
        <Tabs
          kind="segments"
          value={query.task}
          options={TASKS.map((task) => [task, t().kernel.task[task]])}
          onChange={(task) => (asked.value = { ...query, task })}
        />
      }
      onClose={() => (asked.value = null)}
    >
      <Plan />
    </Sheet>
  );
}
