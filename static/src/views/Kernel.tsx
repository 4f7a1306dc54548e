// What a kernel has beyond an API call: its task, and the ops of the model that it replaces.
import type { JSX } from 'preact';
import type { KernelBrief, KernelDetail } from '../data/types';
import { t } from '../i18n';
import { formatDuration, lastSegments } from '../model/format';

const UNSET_ID = 65535;

export function TaskTag({ kernel }: { kernel: KernelBrief }): JSX.Element | null {
  const { task_class, task_type, duration } = kernel;
  if (!task_type && duration === null) return null;
  return (
    <span class="tag" data-task={task_class} title={task_type ?? undefined}>
      {t().kernel.taskClass[task_class]}
      {duration !== null && ` ${formatDuration(duration)}`}
    </span>
  );
}

export function KernelFacts({ brief, detail }: { brief: KernelBrief; detail: KernelDetail }): JSX.Element {
  const words = t().kernel;
  return (
    <>
      <p class="relations">
        <TaskTag kernel={brief} />
        {brief.task_type && <code>{brief.task_type}</code>}
        {detail.duration_is_mean && <span>{words.meanDuration}</span>}
        {detail.task !== UNSET_ID && <span>{words.ids(detail.task, detail.stream)}</span>}
        {detail.added_by_compiler && <span>{words.addedByCompiler}</span>}
        {detail.overflow_record && (
          <span>
            {words.overflowRecord} <code>{detail.overflow_record}</code>
          </span>
        )}
        {detail.passes.length > 0 && (
          <span>
            {words.passes} <code>{detail.passes.join(' → ')}</code>
          </span>
        )}
      </p>
      {detail.originals.length > 0 && (
        <p class="relations originals">
          <span class="tag fused">{words.replaces}</span>
          {detail.originals.map(({ name, type }) => (
            <span>
              <code title={name}>{lastSegments(name, 2)}</code> {type}
            </span>
          ))}
        </p>
      )}
    </>
  );
}
