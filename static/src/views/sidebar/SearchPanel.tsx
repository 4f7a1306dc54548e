// Filters, and the nodes that pass them.
import type { ComponentChildren, JSX } from 'preact';
import { SIDES } from '../../data/address';
import type { Direction, Hit, Side } from '../../data/types';
import { t } from '../../i18n';
import { formatCount } from '../../model/format';
import type { PagedList } from '../../model/paged';
import { useResource } from '../../state/resource';
import { NO_SEARCH, changeSearch, goToHit, hits, query, sideOfHit, stepHit } from '../../state/search';
import { isHere, isSelected } from '../../state/selection';
import { graph, single, summary } from '../../state/session';
import { DIRECTIONS, OVERFLOWS, STATES, view } from '../../state/view';
import { VirtualList } from '../VirtualList';
import { Empty, Failure, IconButton, Loading, Select } from '../controls';
import { StateIcon } from '../icons';
import { RESULT_HEIGHT, ResultLine } from './ResultLine';

interface ChipsProps<Choice> {
  choices: readonly Choice[];
  chosen: Choice[];
  help: (choice: Choice) => string;
  content: (choice: Choice) => ComponentChildren;
  onChange: (chosen: Choice[]) => void;
}

function Chips<Choice>({ choices, chosen, help, content, onChange }: ChipsProps<Choice>): JSX.Element {
  return (
    <>
      {choices.map((choice) => (
        <button
          type="button"
          class="chip"
          title={help(choice)}
          aria-pressed={chosen.includes(choice)}
          onClick={() => onChange(choices.filter((each) => chosen.includes(each) !== (each === choice)))}
        >
          {content(choice)}
        </button>
      ))}
    </>
  );
}

function Filters(): JSX.Element {
  const ops = useResource(() => graph.value?.ops() ?? null).value ?? [];
  const op = view.op.value;
  return (
    <div class="filters">
      <div class="chips">
        <Chips
          choices={STATES}
          chosen={view.state.value}
          help={(state) => t().stateHelp[state]}
          content={(state) => [<StateIcon state={state} label="" />, t().state[state]]}
          onChange={(state) => changeSearch({ state })}
        />
      </div>
      <div class="chips">
        <span>{t().filterOverflow}</span>
        <Chips
          choices={OVERFLOWS}
          chosen={view.overflow.value}
          help={(level) => t().overflowHelp[level]}
          content={(level) => t().overflow[level]}
          onChange={(overflow) => changeSearch({ overflow })}
        />
      </div>
      <div class="selects">
        <Select
          label={t().filterOp}
          value={op}
          options={[
            ['', t().anyOp],
            ...(op && !ops.some((each) => each.op === op) ? [[op, op] as const] : []),
            ...ops.map((each) => [each.op, `${each.op} (${formatCount(each.count)})`] as const),
          ]}
          onChange={(chosen) => changeSearch({ op: chosen })}
        />
        <Select<Direction | ''>
          label={t().filterDirection}
          value={view.direction.value}
          options={[
            ['', t().anyDirection],
            ...DIRECTIONS.map((each) => [each, t().direction[each]] as const),
          ]}
          onChange={(direction) => changeSearch({ direction })}
        />
        {!single.value && (
          <Select<Side | ''>
            label={t().filterSide}
            value={view.only.value}
            options={[['', t().bothSides], ...SIDES.map((side) => [side, t().side[side]] as const)]}
            onChange={(only) => changeSearch({ only })}
          />
        )}
        {(summary.value?.graphs.length ?? 0) > 1 && (
          <Select
            label={t().filterScope}
            value={view.everywhere.value}
            options={[
              [false, t().thisGraph],
              [true, t().everywhere],
            ]}
            onChange={(everywhere) => changeSearch({ everywhere })}
          />
        )}
      </div>
    </div>
  );
}

function HitLine({ list, index }: { list: PagedList<Hit>; index: number }): JSX.Element {
  const hit = list.at(index);
  return (
    <ResultLine
      row={hit?.row}
      side={hit && sideOfHit(hit)}
      current={hit !== undefined && isHere(hit) && isSelected(hit.row)}
      onClick={() => hit && goToHit(hit, index)}
    >
      {hit && view.everywhere.value && (
        <span class="tag" title={t().place(hit.step, hit.rank)}>
          s{hit.step} r{hit.rank}
        </span>
      )}
    </ResultLine>
  );
}

function Hits(): JSX.Element {
  const { value: list, error } = hits.state.value;
  if (error) return <Failure error={error} />;
  if (!list) return query.value ? <Loading /> : <Empty>{t().searchHint}</Empty>;
  if (list.total === 0) return <Empty>{t().noHits}</Empty>;
  const at = view.hit.value ?? 0;
  return (
    <VirtualList
      role="listbox"
      label={t().panel.search}
      count={list.total}
      lineHeight={RESULT_HEIGHT}
      reveal={{ line: at, reason: JSON.stringify([at, query.value]) }}
      renderLine={(index) => <HitLine list={list} index={index} />}
    />
  );
}

export function SearchPanel(): JSX.Element {
  const { value: list, loading } = hits.state.value;
  return (
    <>
      <Filters />
      {query.value && (
        <div class="list-head">
          <span class="spring" role="status" aria-busy={loading}>
            {list && t().hits(list.total, list.total ? view.hit.value : undefined)}
          </span>
          <button type="button" class="link" onClick={() => changeSearch(NO_SEARCH)}>
            {t().clear}
          </button>
          <IconButton
            icon="up"
            label={t().previous}
            shortcut="Shift+N"
            disabled={!list?.total}
            onClick={() => stepHit(-1)}
          />
          <IconButton
            icon="down"
            label={t().next}
            shortcut="N"
            disabled={!list?.total}
            onClick={() => stepHit(1)}
          />
        </div>
      )}
      <Hits />
    </>
  );
}
