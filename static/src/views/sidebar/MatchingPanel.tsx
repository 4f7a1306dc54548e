// Matching by hand: the two picks, each side's unmatched nodes, and the edits so far.
import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { SIDES, refOfRow } from '../../data/address';
import type { Edit, Hit, Side } from '../../data/types';
import { t } from '../../i18n';
import { formatCount } from '../../model/format';
import { PagedList } from '../../model/paged';
import {
  editing,
  edits,
  exportConfig,
  importConfig,
  matchPicks,
  pick,
  picks,
  undoEdit,
} from '../../state/matching';
import { useResource } from '../../state/resource';
import { jumpTo } from '../../state/selection';
import { graph } from '../../state/session';
import { complain } from '../../state/toast';
import { changeView, view } from '../../state/view';
import { VirtualList } from '../VirtualList';
import { CutStart, Failure, Switch } from '../controls';
import { Icon, StateIcon } from '../icons';
import { RESULT_HEIGHT, ResultLine } from './ResultLine';

function Picks(): JSX.Element {
  function submit(event: Event): void {
    event.preventDefault();
    void matchPicks();
  }
  return (
    <form class="picks" onSubmit={submit}>
      {SIDES.map((side) => (
        <label>
          <span>{t().side[side]}</span>
          <input
            type="text"
            spellcheck={false}
            placeholder={t().pickPlaceholder}
            value={picks[side].value}
            onInput={(event) => (picks[side].value = event.currentTarget.value)}
          />
        </label>
      ))}
      <div>
        <Switch
          label={t().descendants}
          on={view.descendants.value}
          onChange={(descendants) => changeView({ descendants })}
        />
        <button class="button primary" disabled={editing.value || !picks.target.value || !picks.golden.value}>
          {t().match}
        </button>
      </div>
    </form>
  );
}

function Candidate({ list, index, side }: { list: PagedList<Hit>; index: number; side: Side }): JSX.Element {
  const row = list.at(index)?.row;
  function choose(): void {
    if (!row) return;
    jumpTo(refOfRow(row, side));
    pick(refOfRow(row, side));
  }
  return (
    <ResultLine row={row} side={side} current={row?.[side]?.name === picks[side].value} onClick={choose} />
  );
}

function Unmatched({ side }: { side: Side }): JSX.Element {
  const { value: list, error } = useResource(() => {
    const current = graph.value;
    const wanted = { side, state: ['unmatched' as const], micro_step: view.micro.value };
    return current && PagedList.open((range) => current.search(wanted, range), complain);
  });
  return (
    <section class={list?.total ? 'unmatched' : 'unmatched none'}>
      <h2 class="list-head">
        <span class="spring">{t().unmatchedOn[side]}</span>
        {list && formatCount(list.total)}
      </h2>
      {error !== undefined && <Failure error={error} />}
      {list && list.total > 0 && (
        <VirtualList
          role="listbox"
          label={t().unmatchedOn[side]}
          count={list.total}
          lineHeight={RESULT_HEIGHT}
          renderLine={(index) => <Candidate list={list} index={index} side={side} />}
        />
      )}
    </section>
  );
}

function EditLine({ target, golden }: Edit): JSX.Element {
  const paired = target !== null && golden !== null;
  const node = target ?? golden ?? '';
  return (
    <button
      type="button"
      class="result"
      title={paired ? `${target} ↔ ${golden}` : node}
      onClick={() => jumpTo({ side: target === null ? 'golden' : 'target', node })}
    >
      {paired ? <Icon name="pair" /> : <StateIcon state="unmatched" />}
      <span class="name">
        <CutStart>{node}</CutStart>
      </span>
    </button>
  );
}

function History(): JSX.Element {
  const chooser = useRef<HTMLInputElement>(null);
  const made = edits.state.value.value?.edits ?? [];
  const latestFirst = [...made].reverse();

  async function onFile({ currentTarget: input }: JSX.TargetedEvent<HTMLInputElement>): Promise<void> {
    const file = input.files?.[0];
    if (file) await importConfig(file);
    input.value = '';
  }

  return (
    <section>
      <h2 class="list-head">
        <span class="spring">{t().edits}</span>
        <button type="button" class="link" disabled={!made.length || editing.value} onClick={undoEdit}>
          {t().undo}
        </button>
        <button
          type="button"
          class="link"
          title={t().importConfigHelp}
          onClick={() => chooser.current?.click()}
        >
          {t().importConfig}
        </button>
        <button
          type="button"
          class="link"
          title={t().exportConfigHelp}
          disabled={!made.length}
          onClick={() => exportConfig().catch(complain)}
        >
          {t().exportConfig}
        </button>
        <input ref={chooser} type="file" accept=".config,.json" hidden onChange={onFile} />
      </h2>
      {made.length > 0 && (
        <div class="edit-list" style={{ height: Math.min(made.length, 4) * RESULT_HEIGHT }}>
          <VirtualList
            role="listbox"
            label={t().edits}
            count={made.length}
            lineHeight={RESULT_HEIGHT}
            renderLine={(index) => <EditLine {...(latestFirst[index] as Edit)} />}
          />
        </div>
      )}
    </section>
  );
}

export function MatchingPanel(): JSX.Element {
  return (
    <>
      <Picks />
      <History />
      {SIDES.map((side) => (
        <Unmatched key={side} side={side} />
      ))}
    </>
  );
}
