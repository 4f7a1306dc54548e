// A node's inputs, outputs and parameters: a line for each side, and one for how they differ.
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { otherSide, refOfRow } from '../../data/address';
import type { Facts, NodeDetail, Page, Side, SlotLink, SlotRow, SlotSide } from '../../data/types';
import { t } from '../../i18n';
import { formatError, formatStatistic, numberOf, shortType } from '../../model/format';
import { hasPictures, showPictures } from '../../state/pictures';
import { jumpTo } from '../../state/selection';
import { graph } from '../../state/session';
import { complain } from '../../state/toast';
import { view } from '../../state/view';
import { Empty } from '../controls';
import { Icon } from '../icons';

const DIGITS = 6;
/** Each statistic with its two metrics. */
const STATISTICS: Record<string, [difference: string, relative: string]> = {
  Max: ['Max diff', 'MaxRelativeErr'],
  Min: ['Min diff', 'MinRelativeErr'],
  Mean: ['Mean diff', 'MeanRelativeErr'],
  Norm: ['L2norm diff', 'NormRelativeErr'],
};
const COLUMNS = ['dtype', 'shape', 'format', ...Object.keys(STATISTICS), 'md5', 'requires_grad'];
const DIFFERENCE_IN: Record<string, SlotRow['differences'][number]> = {
  dtype: 'dtype',
  shape: 'shape',
  format: 'format',
  md5: 'checksum',
  requires_grad: 'requires_grad',
  value: 'value',
};

interface SlotProps {
  slot: SlotRow;
  columns: string[];
  facts: Facts;
}

function isScalar(side: SlotSide | null): boolean {
  return side !== null && 'value' in side.fields;
}

/** The digits from the first that differs are marked. */
function Digits({ text, other }: { text: string; other: string | undefined }): JSX.Element {
  const shown = formatStatistic(text, DIGITS);
  const against = formatStatistic(other ?? text, DIGITS);
  if (shown === against) return <>{shown}</>;
  const alike = shown.length === against.length && shown.split('e')[1] === against.split('e')[1];
  const same = alike ? [...shown].findIndex((character, at) => character !== against[at]) : 0;
  return (
    <>
      {shown.slice(0, same)}
      <mark>{shown.slice(same)}</mark>
    </>
  );
}

function cellClass({ slot, facts }: SlotProps, side: Side, column: string): string {
  const difference = DIFFERENCE_IN[column];
  const text = slot[side]?.fields[column] ?? '';
  const marked = difference
    ? slot.differences.includes(difference)
    : (slot.blamed && facts.field === column) ||
      (/^-?(nan|inf)/i.test(text) && text !== slot[otherSide(side)]?.fields[column]);
  return `${column in STATISTICS ? 'number' : ''} ${marked ? 'differs' : ''}`;
}

function Fields(props: SlotProps & { side: Side; own: SlotSide }): JSX.Element {
  const { slot, columns, side, own } = props;
  const { fields } = own;
  const other = slot[otherSide(side)]?.fields;
  if (isScalar(own)) {
    return (
      <>
        <td class={cellClass(props, side, 'dtype')}>{shortType(fields.type ?? '')}</td>
        <td
          class={`value ${cellClass(props, side, 'value')}`}
          colSpan={columns.length - 1}
          title={fields.value}
        >
          {fields.value}
        </td>
      </>
    );
  }
  return (
    <>
      {columns.map((column) => {
        const text = fields[column] ?? '';
        return (
          <td
            class={cellClass(props, side, column)}
            title={column === 'dtype' ? `${fields.type} ${text}` : text}
          >
            {column in STATISTICS ? <Digits text={text} other={other?.[column]} /> : shortType(text)}
          </td>
        );
      })}
    </>
  );
}

/** A module only passes a tensor in or out, so the calls that compute with it are listed first. */
function handsOn({ node }: SlotLink): number {
  return Number(/^(Module|Cell)\./.test(node));
}

function Links({ slot, side, own }: { slot: SlotRow; side: Side; own: SlotSide }): JSX.Element {
  const unfolded = useSignal<SlotSide | null>(null);
  const all = unfolded.value === own;
  // A module's output has no consumers of its own, but a producer inside the module.
  const result = (slot.role === 'output' || slot.role === 'gradient') && own.consumers.length > 0;
  const links: SlotLink[] = result
    ? [...own.consumers].sort((a, b) => handsOn(a) - handsOn(b))
    : own.producer
      ? [own.producer]
      : [];
  return (
    <td class="links">
      <div class={all ? 'all' : undefined}>
        {links.slice(0, all ? undefined : 1).map(({ node, slot: label }) => (
          <button
            type="button"
            class="link"
            title={`${result ? t().consumer : t().producer}: ${node}, ${label}`}
            onClick={() => jumpTo({ side, node })}
          >
            <Icon name={result ? 'to' : 'from'} />
            <span>{node.replace(/^(Module|Cell|Tensor|Torch|Functional)\./, '')}</span>
          </button>
        ))}
        {links.length > 1 && !all && (
          <button type="button" class="tag" onClick={() => (unfolded.value = own)}>
            +{own.consumer_count - 1}
          </button>
        )}
      </div>
    </td>
  );
}

function Deltas({ slot: { metrics }, columns }: SlotProps): JSX.Element {
  return (
    <tr class="delta">
      <td class="side" title={t().deltaHelp}>
        Δ
      </td>
      {columns.map((column) => {
        const [difference = '', relative = ''] = STATISTICS[column] ?? [];
        const amount = metrics[difference]?.trim();
        if (amount === undefined || /^(Nan|N\/A)$/.test(amount)) return <td />;
        const share = parseFloat(metrics[relative] ?? '') / 100;
        const sign = Number(amount) > 0 ? '+' : Number(amount) < 0 ? '-' : '';
        return (
          <td class="number" title={`${difference}: ${amount}\n${relative}: ${metrics[relative]}`}>
            {Number.isFinite(share) && share > 0 ? sign + formatError(share) : formatStatistic(amount, 3)}
          </td>
        );
      })}
      <td />
    </tr>
  );
}

/** Equal tensors need one metric to say so, and a scalar needs none. */
function isDull({ metrics }: SlotRow, name: string, value: string): boolean {
  if (metrics.MaxAbsErr === '0.0') return name !== 'MaxAbsErr';
  return (
    value === 'unsupported' ||
    value === 'shape unmatched' ||
    (name === 'NonFiniteMismatches' && value === '0')
  );
}

/** The fields and metrics that have no column. */
function remarksOn(slot: SlotRow): [name: string, value: string][] {
  const tabulated = 'Max diff' in slot.metrics ? Object.values(STATISTICS).flat() : [];
  const { target, golden } = slot;
  const names = Object.keys({ ...target?.fields, ...golden?.fields }).filter(
    (name) =>
      !COLUMNS.includes(name) &&
      name !== 'value' &&
      (name !== 'type' || (target && golden && target.fields.type !== golden.fields.type)),
  );
  return [
    ...Object.entries(slot.metrics)
      .filter(([name, value]) => !tabulated.includes(name) && !isDull(slot, name, value))
      .map(([name, value]): [string, string] => [name, formatStatistic(value, DIGITS)]),
    ...names.map((name): [string, string] => {
      const values = new Set([target, golden].flatMap((side) => (side ? [side.fields[name] ?? '–'] : [])));
      return [name, [...values].join(' / ')];
    }),
  ];
}

function Slot(props: SlotProps & { sides: readonly Side[]; grouped: boolean }): JSX.Element {
  const { slot, columns, grouped } = props;
  const paired = props.sides.length > 1;
  // Equal scalars are many and dull, so they share a line.
  const merged =
    isScalar(slot.target) && JSON.stringify(slot.target?.fields) === JSON.stringify(slot.golden?.fields);
  const sides = merged ? props.sides.slice(0, 1) : props.sides;
  const deltas =
    'Max diff' in slot.metrics && !isScalar(slot.target) && typeof slot.error === 'number' && slot.error > 0;
  const quiet = numberOf(slot.error ?? 0) <= numberOf(props.facts.noise ?? 0);
  const remarks = remarksOn(slot);
  const lines = sides.length + Number(deltas) + Number(remarks.length > 0);
  const labels = new Set(sides.flatMap((side) => slot[side]?.label ?? []));
  return (
    <tbody class={slot.blamed ? 'blamed' : quiet ? 'quiet' : undefined} data-role={slot.role}>
      {sides.map((side, at) => {
        const own = slot[side];
        return (
          <tr>
            {at === 0 && (
              <th
                scope="rowgroup"
                rowSpan={lines}
                title={grouped ? sides.map((each) => slot[each]?.node).join('\n') : undefined}
              >
                {[...labels].map((label) => (
                  <div>{label}</div>
                ))}
                {paired && slot.error !== null && slot.error !== 0 && (
                  <div class="error-figure" title={t().errorHelp}>
                    {t().slotError(formatError(slot.error))}
                  </div>
                )}
                {hasPictures(slot) && (
                  <button
                    type="button"
                    class="link"
                    title={`${t().command.pictures} (E)`}
                    onClick={() => showPictures(slot)}
                  >
                    {t().pictures.title}
                  </button>
                )}
              </th>
            )}
            {paired && (
              <td class="side" title={merged ? t().bothSides : t().side[side]}>
                {merged ? '=' : t().sideLetter[side]}
              </td>
            )}
            {own ? (
              [<Fields {...props} side={side} own={own} />, <Links slot={slot} side={side} own={own} />]
            ) : (
              <td class="absent" colSpan={columns.length + 1}>
                {t().absent}
              </td>
            )}
          </tr>
        );
      })}
      {deltas && <Deltas {...props} />}
      {remarks.length > 0 && (
        <tr>
          {paired && <td />}
          <td class="remarks" colSpan={columns.length + 1}>
            {remarks.map(([name, value]) => (
              <span title={t().metricHelp[name]}>
                {name} <b>{value}</b>
              </span>
            ))}
          </td>
        </tr>
      )}
    </tbody>
  );
}

export function Slots({ node, sides }: { node: NodeDetail; sides: readonly Side[] }): JSX.Element {
  const turned = useSignal<{ of: NodeDetail; page: Page<SlotRow> } | null>(null);
  const { items, offset, total } = turned.value?.of === node ? turned.value.page : node.slots;
  const pageSize = node.slots.items.length;
  // Each of these changes the room that the table has.
  const mode = view.mode.value;
  const tab = view.tab.value;
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    frame.current?.querySelector('.blamed, tbody:not(:has(~ .blamed))')?.scrollIntoView({ block: 'nearest' });
  }, [node, mode, tab]);

  if (total === 0) {
    return (
      <div class="slots">
        <Empty>{t().noSlots}</Empty>
      </div>
    );
  }

  function turnTo(start: number): void {
    graph.value
      ?.node(refOfRow(node.row), {}, start)
      .then(({ slots }) => (turned.value = { of: node, page: slots }), complain);
  }

  const used = (column: string) =>
    items.some((slot) =>
      sides.some((side) => !isScalar(slot[side]) && (slot[side]?.fields[column] ?? 'null') !== 'null'),
    );
  const columns = COLUMNS.filter((column, at) => at < 2 || used(column));
  const present = sides.filter((side) => node[side]);
  return (
    <div ref={frame} class="slots scrolls" data-verdict={node.row.state}>
      <table>
        <thead>
          <tr>
            <th colSpan={present.length > 1 ? 2 : 1}>{t().slot}</th>
            {columns.map((column) => (
              <th class={column in STATISTICS ? 'number' : undefined} title={t().metricHelp[column]}>
                {column === 'requires_grad' ? 'grad' : column}
              </th>
            ))}
            <th title={t().flowHelp}>{t().flow}</th>
          </tr>
        </thead>
        {items.map((slot) => (
          <Slot
            slot={slot}
            columns={columns}
            facts={node.facts}
            sides={present}
            grouped={node.row.group !== null}
          />
        ))}
      </table>
      {total > pageSize && (
        <div class="list-head">
          <span class="spring">{t().slotRange(offset + 1, offset + items.length, total)}</span>
          <button
            type="button"
            class="link"
            disabled={offset === 0}
            onClick={() => turnTo(offset - pageSize)}
          >
            {t().earlierSlots}
          </button>
          <button
            type="button"
            class="link"
            disabled={offset + pageSize >= total}
            onClick={() => turnTo(offset + pageSize)}
          >
            {t().laterSlots}
          </button>
        </div>
      )}
    </div>
  );
}
