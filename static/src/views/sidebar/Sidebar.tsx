// The verdict, and below it the lists that lead to nodes.
import type { JSX } from 'preact';
import type { GraphSummary, Side, State, Summary } from '../../data/types';
import { t } from '../../i18n';
import { formatCount, formatShare } from '../../model/format';
import { NO_SEARCH, changeSearch } from '../../state/search';
import { graph, graphSummary, single, summary } from '../../state/session';
import { PANELS, STATES, changeView, view } from '../../state/view';
import { Tabs } from '../controls';
import { StateIcon } from '../icons';
import { JobGlance } from '../job/JobView';
import { MatchingPanel } from './MatchingPanel';
import { SearchPanel } from './SearchPanel';
import { SuspectsPanel } from './SuspectsPanel';
import { TracePanel } from './TracePanel';

const PANEL_VIEWS = {
  suspects: SuspectsPanel,
  search: SearchPanel,
  trace: TracePanel,
  matching: MatchingPanel,
};

function headline({ kind, verdict, suspects, graphs }: Summary): string {
  const incomplete = verdict === 'error' && !suspects.some((suspect) => suspect.verdict === 'error');
  if (kind === 'build') return incomplete ? t().verdictAloneIncomplete : t().verdictAlone[verdict];
  if (verdict === 'pass' && graphs.every(({ basis }) => basis === 'structure')) return t().verdictStructure;
  return incomplete ? t().verdictIncomplete : t().verdict[verdict];
}

function Count({ state, side, count }: { state: State; side: Side; count: number }): JSX.Element {
  return (
    <button
      type="button"
      title={t().stateHelp[state]}
      onClick={() =>
        changeSearch({ ...NO_SEARCH, state: [state], only: single.value ? '' : side, everywhere: false })
      }
    >
      <StateIcon state={state} label="" />
      <span class="spring">{side === 'golden' ? t().goldenOnly : t().state[state]}</span>
      <b>{formatCount(count)}</b>
    </button>
  );
}

function States({ states, golden_nodes, golden_matched }: GraphSummary): JSX.Element {
  const present = STATES.filter((state) => states[state] > 0);
  const goldenOnly = golden_nodes - golden_matched;
  return (
    <>
      <div class="state-bar" aria-hidden="true">
        {present.map((state) => (
          <i data-state={state} style={{ flexGrow: states[state] }} />
        ))}
      </div>
      <div class="state-counts">
        {present.map((state) => (
          <Count state={state} side="target" count={states[state]} />
        ))}
        {goldenOnly > 0 && <Count state="unmatched" side="golden" count={goldenOnly} />}
      </div>
    </>
  );
}

function Verdict({ result }: { result: Summary }): JSX.Element {
  const current = graphSummary.value;
  const several = result.graphs.length > 1;
  return (
    <section class="verdict scrolls" data-state={result.verdict}>
      <h1>
        <StateIcon state={result.verdict} />
        {headline(result)}
      </h1>
      {result.coverage !== null && (
        <p class="coverage" title={t().coverageHelp(formatShare(result.min_coverage))}>
          {t().coverage} <b>{formatShare(result.coverage)}</b>
          {current && ` · ${t().basis[current.basis]}`}
        </p>
      )}
      {result.problems.length > 0 && (
        <div class="problems scrolls">
          {result.problems.map((problem) => (
            <p>{t().message(problem)}</p>
          ))}
        </div>
      )}
      <JobGlance />
      {current && (
        <p class="scope">
          <span class="spring">{t().nodes(current.nodes)}</span>
          {several && t().place(current.step, current.rank)}
        </p>
      )}
      {current && <States {...current} />}
      {result.notices.length > 0 && (
        <details>
          <summary>{t().notices(result.notices.length)}</summary>
          {result.notices.map((notice) => (
            <p>{t().message(notice)}</p>
          ))}
        </details>
      )}
    </section>
  );
}

export function Sidebar(): JSX.Element | null {
  const result = summary.value;
  if (!result) return null;
  const panels = PANELS.filter((panel) => panel !== 'matching' || graph.value?.editor);
  const current = panels.includes(view.panel.value) ? view.panel.value : 'suspects';
  const Panel = PANEL_VIEWS[current];
  return (
    <aside class="sidebar">
      <Verdict result={result} />
      <Tabs
        kind="tabs"
        value={current}
        options={panels.map((panel) => [panel, t().panel[panel]])}
        onChange={(panel) => changeView({ panel })}
      />
      <div class="panel" role="tabpanel" aria-label={t().panel[current]}>
        <Panel />
      </div>
    </aside>
  );
}
