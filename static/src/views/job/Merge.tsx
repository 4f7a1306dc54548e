// What each rank recorded for a node of a merged graph, and how that became one value.
import type { JSX } from 'preact';
import { SIDES } from '../../data/address';
import type { Merge, MergedSlot } from '../../data/job-types';
import type { NodeDetail, Side } from '../../data/types';
import { t } from '../../i18n';
import { formatStatistic } from '../../model/format';
import { single } from '../../state/session';
import { changeView } from '../../state/view';

const STATISTICS = ['Max', 'Min', 'Mean', 'Norm'];

export function mergedSides(node: NodeDetail): Side[] {
  return SIDES.filter((side) => node[side]?.merge?.slots.length);
}

/** One line for each side, under the node's name. */
export function Origins({ node }: { node: NodeDetail }): JSX.Element {
  return (
    <>
      {SIDES.map((side) => {
        const merge = node[side]?.merge;
        if (!merge) return null;
        const where = t().job.ranks(merge.ranks);
        return (
          <p class="relations origin">
            <span class="tag fused">
              {single.value ? t().job.ranOn : `${t().job.ranOn} · ${t().side[side]}`}
            </span>
            {merge.slots.length > 0 ? (
              <button type="button" class="link" onClick={() => changeView({ tab: 'merge' })}>
                {where}
              </button>
            ) : (
              where
            )}
            {merge.node !== node.row[side]?.name && <span class="mono">{merge.node}</span>}
            {merge.rank_at_fault !== null && merge.ranks.length > 1 && (
              <b class="at-fault">{t().job.atFault(merge.rank_at_fault)}</b>
            )}
          </p>
        );
      })}
    </>
  );
}

function Figures({ fields }: { fields: Record<string, string> }): JSX.Element {
  return (
    <>
      <td>{fields.shape}</td>
      {STATISTICS.map((name) => (
        <td class="number" title={fields[name]}>
          {fields[name] === 'null' ? '–' : formatStatistic(fields[name] ?? '', 6)}
        </td>
      ))}
    </>
  );
}

interface SlotProps {
  node: NodeDetail;
  side: Side;
  merge: Merge;
  slot: MergedSlot;
}

function Slot({ node, side, merge, slot: { label, kind, pieces } }: SlotProps): JSX.Element {
  const row = node.slots.items.find((each) => each[side]?.label === label);
  const whole = row?.[side]?.fields;
  const shown = kind === 'replicas' && whole ? [] : pieces;
  const lines = shown.length + (whole ? 1 : 0);
  const heading = (
    <th scope="rowgroup" rowSpan={lines}>
      {mergedSides(node).length > 1 && `${t().sideLetter[side]} `}
      {label}
    </th>
  );
  const how = (
    <td class="how" rowSpan={lines}>
      <b>{t().job.kind[kind]}</b> {t().job.kindHelp[kind]}
    </td>
  );
  return (
    <tbody data-kind={kind} data-slot={label}>
      {shown.map(({ rank, fields }, at) => (
        <tr class={row?.blamed && rank === merge.rank_at_fault ? 'differs' : undefined}>
          {at === 0 && heading}
          <td>{rank}</td>
          <Figures fields={fields} />
          {at === 0 && how}
        </tr>
      ))}
      {whole && (
        <tr class="whole">
          {shown.length === 0 && heading}
          <td>{shown.length ? t().job.merged : t().all}</td>
          <Figures fields={whole} />
          {shown.length === 0 && how}
        </tr>
      )}
    </tbody>
  );
}

export function MergeTable({ node }: { node: NodeDetail }): JSX.Element {
  return (
    <div class="slots merge scrolls" tabIndex={0} data-verdict={node.row.state}>
      <table>
        <thead>
          <tr>
            <th>{t().slot}</th>
            <th>{t().rank}</th>
            <th>shape</th>
            {STATISTICS.map((name) => (
              <th class="number">{name}</th>
            ))}
            <th>{t().job.how}</th>
          </tr>
        </thead>
        {SIDES.map((side) => {
          const merge = node[side]?.merge;
          return merge?.slots.map((slot) => <Slot node={node} side={side} merge={merge} slot={slot} />);
        })}
      </table>
    </div>
  );
}
