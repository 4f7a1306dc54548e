// Narrows the tree and the search to ops of some types, names or task class, and dims the rest in the graph.
import { computed, signal } from '@preact/signals';
import type { JSX } from 'preact';
import type { TaskClass } from '../data/types';
import { t } from '../i18n';
import { useResource } from '../state/resource';
import { graph, graphSummary, opFilter } from '../state/session';
import { TASK_CLASSES, type ViewChange, changeView, view } from '../state/view';
import { IconButton, Select } from './controls';

export const NO_OP_FILTER: ViewChange = { opType: '', opName: '', taskClass: '' };

const opened = signal(false);
const active = computed(() => Object.values(opFilter.value).some(Boolean));

export function OpFilterButton(): JSX.Element | null {
  if (!graph.value?.sift) return null;
  const shown = opened.value || active.value;
  function toggle(): void {
    opened.value = !shown;
    if (shown) changeView(NO_OP_FILTER);
  }
  return <IconButton icon="filter" label={t().kernel.filter} pressed={shown} onClick={toggle} />;
}

function Terms({ field }: { field: 'opType' | 'opName' }): JSX.Element {
  // Half a name matches nothing, so the terms apply only on Enter or on leaving the box.
  return (
    <input
      key={view[field].value}
      type="text"
      autocomplete="off"
      spellcheck={false}
      aria-label={t().kernel[field]}
      placeholder={t().kernel[`${field}Hint`]}
      title={t().kernel.termsHelp}
      defaultValue={view[field].value}
      onChange={({ currentTarget }) => changeView({ [field]: currentTarget.value.trim(), hit: undefined })}
    />
  );
}

function Outcome(): JSX.Element {
  const { value } = useResource(() => (active.value && graph.value?.sift?.(opFilter.value)) || null);
  return (
    <span class="spring" role="status">
      {value && t().kernel.passing(value.passing)}
      {value && value.unused.length > 0 && <mark>{t().kernel.unusedTerms(value.unused)}</mark>}
    </span>
  );
}

export function OpFilterBar(): JSX.Element | null {
  if (!graph.value?.sift || !(opened.value || active.value)) return null;
  return (
    <div class="op-filter" role="group" aria-label={t().kernel.filter}>
      <Terms field="opType" />
      <Terms field="opName" />
      {graphSummary.value?.kernel_edges && (
        <Select<TaskClass | ''>
          label={t().kernel.filterTaskClass}
          value={view.taskClass.value}
          options={[
            ['', t().kernel.anyTaskClass],
            ...TASK_CLASSES.map((each) => [each, t().kernel.taskClass[each]] as const),
          ]}
          onChange={(taskClass) => changeView({ taskClass, hit: undefined })}
        />
      )}
      <Outcome />
    </div>
  );
}
