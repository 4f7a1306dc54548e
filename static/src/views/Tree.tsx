// The aligned tree: target and golden side by side in one list, like a diff.
import type { JSX } from 'preact';
import { keyOfRow, otherSide, refOfRow } from '../data/address';
import type { Row, Side } from '../data/types';
import { t } from '../i18n';
import { errorShare, formatError, isOff, shortType, worseInside } from '../model/format';
import type { Shape } from '../model/outline';
import { isSelected, jumps } from '../state/selection';
import { graph, single, treeFilter } from '../state/session';
import { selectRow, toggleRow, tree } from '../state/tree';
import { view } from '../state/view';
import { TaskTag } from './Kernel';
import { openNodeMenu } from './NodeMenu';
import { VirtualList } from './VirtualList';
import { Empty, Failure, Loading, NodeName, OverflowTag } from './controls';
import { Icon, StateIcon } from './icons';

const LINE_HEIGHT = 24;
const SELECTED_ID = 'selected-row';
const INDENT = 14;
const MAX_INDENTS = 14;

/** Plain values, so that a row is drawn again only when one of them changes. */
interface RowProps {
  row: Row;
  parent: Row | undefined;
  depth: number;
  index: number;
  siblings: number | undefined;
  open: boolean;
  selected: boolean;
}

function Tags({ row, side }: { row: Row; side: Side }): JSX.Element {
  const node = row[side];
  const leading = side === refOfRow(row).side;
  const omitted = leading ? graph.value?.omittedBelow(row) : 0;
  return (
    <>
      {node?.kernel && <TaskTag kernel={node.kernel} />}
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

/** An original op's row names the kernel that does its work, less the scopes that their names share. */
function groupNote({ golden, rule }: Row, boundary: string): string {
  if (!golden?.kernel || !rule?.startsWith('original-ops')) return t().inGroup;
  const scopes = golden.name.slice(0, Math.max(0, golden.name.lastIndexOf(golden.kernel.label)));
  return t().kernel.fusedInto(boundary.startsWith(scopes) ? boundary.slice(scopes.length) : boundary);
}

function pointerEvents(row: Row, side: Side): JSX.HTMLAttributes<HTMLDivElement> {
  return {
    onClick: () => selectRow(row, side),
    onDblClick: () => toggleRow(row),
    onContextMenu: (event) => {
      selectRow(row, side);
      openNodeMenu(event);
    },
  };
}

function Cell({ row, parent, depth, open, side }: RowProps & { side: Side }): JSX.Element {
  const node = row[side];
  const events = pointerEvents(row, side);
  // Past the widest indent, a number tells the levels apart.
  const indent = (
    <span class="indent" style={{ width: Math.min(depth, MAX_INDENTS) * INDENT }}>
      {depth > MAX_INDENTS && <i>{depth + 1}</i>}
    </span>
  );

  if (!node) {
    return (
      <div class={row.rule ? 'cell grouped' : 'cell absent'} {...events}>
        {indent}
        <span class="note">
          {row.group ? groupNote(row, row.group.boundary) : row.rule ? '' : t().onlyIn[otherSide(side)]}
        </span>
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
            toggleRow(row);
          }}
        >
          <Icon name={open ? 'down' : 'right'} />
        </button>
      ) : (
        <span class="twisty" />
      )}
      <Icon name={node.kind} />
      <NodeName node={node} parentPath={parent?.[side]?.path} />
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

function Standing({ row }: { row: Row }): JSX.Element {
  const inside = worseInside(row);
  return (
    <div class="standing" {...pointerEvents(row, 'target')}>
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

function TreeRow(props: RowProps): JSX.Element {
  const { row, depth, index, siblings, open, selected } = props;
  return (
    <div
      id={selected ? SELECTED_ID : undefined}
      class={row.group ? 'tree-row in-group' : 'tree-row'}
      role="treeitem"
      data-name={refOfRow(row).node}
      data-state={row.state}
      aria-level={depth + 1}
      aria-posinset={index + 1}
      aria-setsize={siblings}
      aria-selected={selected}
      aria-expanded={row.children > 0 ? open : undefined}
    >
      <Cell {...props} side="target" />
      <Standing row={row} />
      {!single.value && <Cell {...props} side="golden" />}
    </div>
  );
}

function renderLine(shape: Shape, line: number): JSX.Element {
  const { branch, index } = shape.locate(line);
  const row = branch.rows.at(index);
  if (!row) return <div class="tree-row skeleton" />;
  return (
    <TreeRow
      row={row}
      parent={branch.parent?.rows.at(branch.index)}
      depth={branch.depth}
      index={index}
      siblings={branch.rows.total}
      open={shape.open.has(keyOfRow(row))}
      selected={isSelected(row)}
    />
  );
}

function Rows(): JSX.Element {
  const { value: shape, error, loading } = tree.state.value;
  if (error) return <Failure error={error} />;
  if (!shape) return <Loading />;
  if (shape.lines === 0) return <Empty>{view.differences.value ? t().noDifferences : t().noRows}</Empty>;
  // Opening a module elsewhere must not scroll back to the selection, so that is no reason.
  const reason = JSON.stringify([shape.selection, jumps.value, treeFilter.value]);
  return (
    <VirtualList
      role="tree"
      label={t().mode.tree}
      count={shape.lines}
      lineHeight={LINE_HEIGHT}
      reveal={{ line: loading ? null : shape.selectedLine, reason }}
      activeId={SELECTED_ID}
      renderLine={(line) => renderLine(shape, line)}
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
