// The aligned tree: target and golden side by side in one list, like a diff.
import type { JSX } from 'preact';
import { keyOfRow, otherSide, refOfRow } from '../data/address';
import type { Row, Side } from '../data/types';
import { t } from '../i18n';
import { errorShare, formatError, isOff, shortType, worseInside } from '../model/format';
import type { Branch, Shape } from '../model/outline';
import { isSelected, jumps, selectShown } from '../state/selection';
import { graph, single } from '../state/session';
import { toggleRow, tree } from '../state/tree';
import { view } from '../state/view';
import { openNodeMenu } from './NodeMenu';
import { VirtualList } from './VirtualList';
import { Empty, Failure, Loading, NodeName, OverflowTag } from './controls';
import { Icon, StateIcon } from './icons';

const LINE_HEIGHT = 24;
const INDENT = 14;
const MAX_INDENTS = 14;

interface RowProps {
  shape: Shape;
  parent: Branch;
  row: Row;
}

function Tags({ row, side }: { row: Row; side: Side }): JSX.Element {
  const node = row[side];
  const leading = side === refOfRow(row).side;
  const omitted = leading ? graph.value?.omittedBelow(row) : 0;
  return (
    <>
      {node && <OverflowTag node={node} />}
      {node?.recomputed && <span class="tag">{t().recomputed}</span>}
      {leading && row.rule === 'manual' && <span class="tag accent">{t().byHand}</span>}
      {row.group && row.target && row.golden && leading && (
        <span class="tag fused">{t().fused(row.group.target, row.group.golden)}</span>
      )}
      {omitted ? <span class="tag">{t().omitted(omitted)}</span> : null}
    </>
  );
}

function Cell({ shape, parent, row, side }: RowProps & { side: Side }): JSX.Element {
  const node = row[side];
  const open = shape.open.has(keyOfRow(row));
  const select = () => selectShown(refOfRow(row, side), shape.open);
  const events = {
    onClick: select,
    onDblClick: () => toggleRow(shape, row),
    onContextMenu: (event: MouseEvent) => {
      select();
      openNodeMenu(event);
    },
  };
  const indent = <span class="indent" style={{ width: Math.min(parent.depth, MAX_INDENTS) * INDENT }} />;

  if (!node) {
    return (
      <div class={row.rule ? 'cell grouped' : 'cell absent'} {...events}>
        {indent}
        <span class="note">{row.group ? t().inGroup : row.rule ? '' : t().onlyIn[otherSide(side)]}</span>
      </div>
    );
  }
  return (
    <div class="cell" data-side={side} {...events}>
      {indent}
      {row.children > 0 ? (
        <button
          type="button"
          class="twisty"
          tabIndex={-1}
          aria-label={open ? t().collapse : t().expand}
          onMouseDown={(event) => event.preventDefault()}
          onDblClick={(event) => event.stopPropagation()}
          onClick={(event) => {
            event.stopPropagation();
            toggleRow(shape, row);
          }}
        >
          <Icon name={open ? 'down' : 'right'} />
        </button>
      ) : (
        <span class="twisty" />
      )}
      <Icon name={node.kind} />
      <NodeName node={node} parentPath={parent.row?.[side]?.path} />
      <Tags row={row} side={side} />
      {node.shape && (
        <span class="form">
          <span>
            {(single.value || node.dtype !== (row[otherSide(side)] ?? node).dtype) &&
              `${shortType(node.dtype ?? '')} `}
            {node.shape}
          </span>
        </span>
      )}
    </div>
  );
}

function Standing({ shape, row }: RowProps): JSX.Element {
  const inside = worseInside(row);
  return (
    <div class="standing" onClick={() => selectShown(refOfRow(row), shape.open)}>
      <StateIcon state={row.state} />
      {row.error !== null && !single.value && (
        <span class="error-figure">
          {isOff(row.state) && <i style={{ width: `${errorShare(row.error) * 100}%` }} />}
          {formatError(row.error)}
        </span>
      )}
      {inside && (
        <span class="inside" data-state={inside}>
          <StateIcon state={inside} label={t().inside(t().state[inside])} />
        </span>
      )}
    </div>
  );
}

function Line({ shape, line }: { shape: Shape; line: number }): JSX.Element {
  const { branch, index } = shape.locate(line);
  const row = branch.rows.at(index);
  if (!row) return <div class="tree-row skeleton" />;
  const props = { shape, parent: branch, row };
  return (
    <div
      id={`line-${line}`}
      class={row.group ? 'tree-row in-group' : 'tree-row'}
      role="treeitem"
      data-name={refOfRow(row).node}
      data-state={row.state}
      aria-level={branch.depth + 1}
      aria-posinset={index + 1}
      aria-setsize={branch.rows.total}
      aria-selected={isSelected(row)}
      aria-expanded={row.children > 0 ? shape.open.has(keyOfRow(row)) : undefined}
    >
      <Cell {...props} side="target" />
      <Standing {...props} />
      {!single.value && <Cell {...props} side="golden" />}
    </div>
  );
}

function Rows(): JSX.Element {
  const { value: shape, error, loading } = tree.state.value;
  if (error) return <Failure error={error} />;
  if (!shape) return <Loading />;
  if (shape.lines === 0) return <Empty>{view.differences.value ? t().noDifferences : t().noRows}</Empty>;
  // Opening a module elsewhere must not scroll back to the selection, so that is no reason.
  const reason = JSON.stringify([shape.selection, jumps.value, view.differences.value, view.micro.value]);
  return (
    <VirtualList
      role="tree"
      label={t().tree}
      count={shape.lines}
      lineHeight={LINE_HEIGHT}
      reveal={{ line: loading ? null : shape.selectedLine, reason }}
      activeId={shape.selectedLine === null ? undefined : `line-${shape.selectedLine}`}
      renderLine={(line) => <Line key={line} shape={shape} line={line} />}
    />
  );
}

export function Tree(): JSX.Element {
  return (
    <div class={single.value ? 'tree single' : 'tree'}>
      {!single.value && (
        <div class="tree-head">
          <span>{t().side.target}</span>
          <span title={t().errorHelp}>{t().relativeError}</span>
          <span>{t().side.golden}</span>
        </div>
      )}
      <Rows />
    </div>
  );
}
