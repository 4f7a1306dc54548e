// The middle of the page: the chart, and below it the tree or the graph.
import type { JSX } from 'preact';
import { t } from '../i18n';
import { lastSegments } from '../model/format';
import { showMode } from '../state/commands';
import { chartShown } from '../state/preferences';
import { setInStep } from '../state/scenes';
import { detail, jumpTo, jumps } from '../state/selection';
import { graphSummary, isJob, single } from '../state/session';
import { closeOthers } from '../state/tree';
import { changeView, view } from '../state/view';
import { ErrorChart } from './ErrorChart';
import { NO_OP_FILTER, OpFilterBar, OpFilterButton } from './OpFilter';
import { Tree } from './Tree';
import { IconButton, Switch, Tabs } from './controls';
import { GraphView } from './graph/GraphView';
import { Icon } from './icons';
import { JobView } from './job/JobView';

const MAX_CRUMBS = 5;

/** What a module's name adds to its parent's: "mlp" for Module.layers.0.mlp.MLP.forward.0 in layers.0. */
function crumb(name: string, parent = ''): string {
  if (name.endsWith('/')) return lastSegments(name, 1);
  const pathOf = (full: string) =>
    /^(?:Module|Cell)\.(.+)\.[^.]+\.(?:forward|backward)\.\d+$/.exec(full)?.[1];
  const path = pathOf(name);
  const above = `${pathOf(parent)}.`;
  return path?.startsWith(above) ? path.slice(above.length) : (path ?? name);
}

function Breadcrumbs(): JSX.Element {
  const above = detail.state.value.value?.path.slice(0, -1) ?? [];
  const skipped = Math.max(0, above.length - MAX_CRUMBS);
  return (
    <nav class="crumbs spring">
      {skipped > 0 && '…'}
      {above.slice(skipped).map((step, at) => (
        <>
          {skipped + at > 0 && <Icon name="right" />}
          <button type="button" class="cut-start" title={step.node} onClick={() => jumpTo(step)}>
            <bdi dir="ltr">{crumb(step.node, above[skipped + at - 1]?.node)}</bdi>
          </button>
        </>
      ))}
    </nav>
  );
}

function HiddenSelection(): JSX.Element | null {
  const node = detail.state.value.value;
  const micro = view.micro.value;
  const elsewhere = micro !== undefined && (node?.row.target ?? node?.row.golden)?.micro_step !== micro;
  const hidden = view.mode.value === 'tree' ? node?.path.some(({ index }) => index === null) : elsewhere;
  if (!node || !hidden) return null;
  function show(): void {
    changeView(elsewhere ? { micro: undefined } : { differences: false, ...NO_OP_FILTER });
    jumps.value++;
  }
  return (
    <p class="banner">
      {t().selectionHidden}
      <button type="button" class="link" onClick={show}>
        {t().showIt}
      </button>
    </p>
  );
}

export function Explorer(): JSX.Element {
  const modes = isJob.value ? (['tree', 'graph', 'job'] as const) : (['tree', 'graph'] as const);
  const mode = modes.find((each) => each === view.mode.value) ?? 'tree';
  const Content = { tree: Tree, graph: GraphView, job: JobView }[mode];
  return (
    <section class="explorer">
      {chartShown.value && graphSummary.value?.basis !== 'structure' && <ErrorChart />}
      <div class="toolbar">
        <Tabs
          kind="segments"
          value={mode}
          options={modes.map((each) => [each, [<Icon name={each} />, t().mode[each]]])}
          onChange={showMode}
        />
        <Breadcrumbs />
        {mode === 'tree' && (
          <Switch
            label={single.value ? t().nonFiniteOnly : t().differencesOnly}
            on={view.differences.value}
            onChange={(differences) => changeView({ differences })}
          />
        )}
        {mode === 'graph' && !single.value && (
          <Switch label={t().inStep} title={t().inStepHelp} on={!view.apart.value} onChange={setInStep} />
        )}
        <div class="button-row">
          {mode !== 'job' && <OpFilterButton />}
          <IconButton icon="fold" label={t().closeOthers} shortcut="X" onClick={closeOthers} />
          <IconButton
            icon="chart"
            label={t().command.chart}
            shortcut="C"
            pressed={chartShown.value}
            onClick={() => (chartShown.value = !chartShown.value)}
          />
        </div>
      </div>
      {mode !== 'job' && <OpFilterBar />}
      <HiddenSelection />
      <Content />
    </section>
  );
}
