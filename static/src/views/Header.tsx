// The top bar: what is compared, which step and rank, and the search box.
import type { JSX } from 'preact';
import type { GraphSummary, Summary } from '../data/types';
import { t } from '../i18n';
import { words } from '../i18n/home';
import { lastSegments } from '../model/format';
import { helpShown } from '../state/commands';
import { theme, toggleLanguage, toggleTheme } from '../state/preferences';
import { changeSearch, stepHit } from '../state/search';
import { FRESH_CAMERAS, goToPlace } from '../state/selection';
import { graphSummary, hasHome, single, summary } from '../state/session';
import { complain, copyText } from '../state/toast';
import { linkToView, navigate, view } from '../state/view';
import { CutStart, IconButton, Select } from './controls';
import { Icon } from './icons';

const VERDICT_MARKS = { error: ' ✕', warning: ' !', pass: '' };

function Runs({ target, golden }: Summary): JSX.Element {
  return (
    <p class="runs">
      <CutStart title={target}>{lastSegments(target, 2)}</CutStart>
      {golden !== null && (
        <>
          <i>{t().versus}</i>
          <CutStart title={golden}>{lastSegments(golden, 2)}</CutStart>
        </>
      )}
    </p>
  );
}

/** Each value of one coordinate, marked with the worst verdict among its graphs. */
function choices(graphs: GraphSummary[], coordinate: 'step' | 'rank'): [number, string][] {
  const worst = new Map<number, GraphSummary['verdict']>();
  for (const { verdict, [coordinate]: value } of graphs) {
    if (!worst.has(value) || verdict === 'error' || worst.get(value) === 'pass') worst.set(value, verdict);
  }
  return Array.from(worst, ([value, verdict]) => [
    value,
    value + (worst.size > 1 ? VERDICT_MARKS[verdict] : ''),
  ]);
}

function Places({ graphs, current }: { graphs: GraphSummary[]; current: GraphSummary }): JSX.Element {
  const inStep = (step: number) => graphs.filter((graph) => graph.step === step);
  const microSteps = Array.from({ length: current.micro_steps }, (_, at) => [at, String(at)] as const);
  return (
    <div class="places">
      <label>
        {t().step}
        <Select
          label={t().step}
          value={current.step}
          options={choices(graphs, 'step')}
          onChange={(step) =>
            goToPlace(inStep(step).find(({ rank }) => rank === current.rank) ?? inStep(step)[0] ?? current)
          }
        />
      </label>
      <label>
        {t().rank}
        <Select
          label={t().rank}
          value={current.rank}
          options={choices(inStep(current.step), 'rank')}
          onChange={(rank) => goToPlace({ step: current.step, rank })}
        />
      </label>
      {current.micro_steps > 1 && (
        <label>
          {t().microStep}
          <Select<number | undefined>
            label={t().microStep}
            value={view.micro.value}
            options={[[undefined, t().all], ...microSteps]}
            onChange={(micro) =>
              navigate({ micro, from: undefined, to: undefined, hit: undefined, ...FRESH_CAMERAS })
            }
          />
        </label>
      )}
    </div>
  );
}

function SearchBox(): JSX.Element {
  function onKeyDown(event: JSX.TargetedKeyboardEvent<HTMLInputElement>): void {
    if (event.isComposing || !['Enter', 'ArrowDown', 'ArrowUp'].includes(event.key)) return;
    stepHit(event.key === 'ArrowUp' || event.shiftKey ? -1 : 1).catch(complain);
    event.preventDefault();
  }
  return (
    <div class="search-box" role="search">
      <Icon name="search" />
      <input
        id="search"
        type="text"
        autocomplete="off"
        spellcheck={false}
        aria-label={t().panel.search}
        placeholder={single.value ? t().panel.search : t().searchPlaceholder}
        value={view.q.value}
        onInput={(event) => changeSearch({ q: event.currentTarget.value })}
        onKeyDown={onKeyDown}
      />
      {!view.q.value && <kbd>/</kbd>}
      <button
        type="button"
        class="icon-button"
        title={t().regex}
        aria-label={t().regex}
        aria-pressed={view.regex.value}
        onClick={() => changeSearch({ regex: !view.regex.value })}
      >
        .*
      </button>
    </div>
  );
}

export function Header(): JSX.Element {
  const result = summary.value;
  return (
    <header class="top-bar">
      <a class="brand" {...(hasHome.value && { href: '#', title: words().home })}>
        <Icon name="logo" />
        precigraph
      </a>
      {result && <Runs {...result} />}
      {result && graphSummary.value && <Places graphs={result.graphs} current={graphSummary.value} />}
      <span class="spring" />
      {result && <SearchBox />}
      <div class="button-row">
        {result && (
          <IconButton
            icon="link"
            label={t().copyLink}
            shortcut="Shift+Y"
            onClick={() => copyText(linkToView())}
          />
        )}
        <button type="button" class="icon-button wide" title={t().switchLanguage} onClick={toggleLanguage}>
          {t().otherLanguage}
        </button>
        <IconButton
          icon={theme.value === 'dark' ? 'light' : 'dark'}
          label={t().switchTheme}
          onClick={toggleTheme}
        />
        <IconButton icon="help" label={t().help} shortcut="?" onClick={() => (helpShown.value = true)} />
      </div>
    </header>
  );
}
