// One node in a list of the sidebar.
import type { ComponentChildren, JSX } from 'preact';
import { refOfRow } from '../../data/address';
import type { Row, Side } from '../../data/types';
import { t } from '../../i18n';
import { formatError, isOff } from '../../model/format';
import { single } from '../../state/session';
import { NodeName } from '../controls';
import { StateIcon } from '../icons';

export const RESULT_HEIGHT = 26;

interface Props {
  /** Undefined while it loads. */
  row: Row | undefined;
  side?: Side;
  current: boolean;
  onClick: () => void;
  children?: ComponentChildren;
}

export function ResultLine({ row, side: wanted = 'target', current, onClick, children }: Props): JSX.Element {
  if (!row) return <div class="result skeleton" />;
  const { side } = refOfRow(row, wanted);
  const node = row[side];
  return (
    <button
      type="button"
      class="result"
      role="option"
      aria-selected={current}
      data-state={row.state}
      onClick={onClick}
    >
      <StateIcon state={row.state} />
      {node && <NodeName node={node} narrow />}
      {side !== wanted && <span class="tag">{t().side[side]}</span>}
      {row.error !== null && isOff(row.state) && !single.value && (
        <span class="error-figure">{formatError(row.error)}</span>
      )}
      {children}
    </button>
  );
}
