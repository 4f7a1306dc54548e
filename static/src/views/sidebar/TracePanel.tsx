// The way from a node back to where its error began.
import type { JSX } from 'preact';
import { refOfRow } from '../../data/address';
import type { Row } from '../../data/types';
import { t } from '../../i18n';
import type { PagedList } from '../../model/paged';
import { detail, isSelected, jumpTo, traceRows } from '../../state/selection';
import { changeView, view } from '../../state/view';
import { VirtualList } from '../VirtualList';
import { Empty, Failure, Loading } from '../controls';
import { RESULT_HEIGHT, ResultLine } from './ResultLine';

function Step({ rows, index }: { rows: PagedList<Row>; index: number }): JSX.Element {
  const row = rows.at(index);
  return (
    <ResultLine
      row={row}
      current={row !== undefined && isSelected(row)}
      onClick={() => row && jumpTo(refOfRow(row))}
    >
      {index + 1 === rows.total && <span class="tag origin">{t().origin}</span>}
    </ResultLine>
  );
}

export function TracePanel(): JSX.Element {
  const { value: rows, error, loading } = traceRows.state.value;
  if (error) return <Failure error={error} />;
  if (!rows) return loading ? <Loading /> : <Empty>{t().traceHint}</Empty>;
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
        renderLine={(index) => <Step key={index} rows={rows} index={index} />}
      />
    </>
  );
}
