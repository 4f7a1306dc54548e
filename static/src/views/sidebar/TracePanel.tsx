// The way from a node back to where its error began.
import type { JSX } from 'preact';
import { refOfRow } from '../../data/address';
import type { PlacedNode } from '../../data/job-types';
import type { Hit } from '../../data/types';
import { t } from '../../i18n';
import type { PagedList } from '../../model/paged';
import { detail, isHere, isSelected, jumpTo } from '../../state/selection';
import { trace, traceFrom } from '../../state/trace';
import { changeView, view } from '../../state/view';
import { VirtualList } from '../VirtualList';
import { Empty, Failure, Loading } from '../controls';
import { RESULT_HEIGHT, ResultLine } from './ResultLine';

interface StepProps {
  rows: PagedList<Hit>;
  /** Where the way enters each graph. */
  legs: PlacedNode[];
  index: number;
}

function Step({ rows, legs, index }: StepProps): JSX.Element {
  const hit = rows.at(index);
  const [start] = legs;
  return (
    <ResultLine
      row={hit?.row}
      current={hit !== undefined && isHere(hit) && isSelected(hit.row)}
      onClick={() => hit && start && jumpTo(refOfRow(hit.row), hit, traceFrom(start))}
    >
      {hit && legs.length > 1 && (
        <span class="tag" title={t().place(hit.step, hit.rank)}>
          s{hit.step} r{hit.rank}
        </span>
      )}
      {index + 1 === rows.total && <span class="tag origin">{t().origin}</span>}
    </ResultLine>
  );
}

export function TracePanel(): JSX.Element {
  const { value: way, error, loading } = trace.state.value;
  if (error) return <Failure error={error} />;
  if (!way) return loading ? <Loading /> : <Empty>{t().traceHint}</Empty>;
  const { rows, legs } = way;
  const atOrigin = detail.state.value.value?.cause === view.node.value;
  return (
    <>
      <div class="list-head">
        <span class="spring" title={t().inferredHelp}>
          {t().traceLength(rows.total)}
        </span>
        <button type="button" class="link" onClick={() => changeView({ trace: '' })}>
          {t().clear}
        </button>
      </div>
      <VirtualList
        role="listbox"
        label={t().panel.trace}
        count={rows.total}
        lineHeight={RESULT_HEIGHT}
        reveal={{ line: atOrigin ? rows.total - 1 : null, reason: rows }}
        renderLine={(index) => <Step rows={rows} legs={legs} index={index} />}
      />
    </>
  );
}
