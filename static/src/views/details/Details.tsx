// Everything about the selected node.
import type { JSX } from 'preact';
import { SIDES, otherSide, refOfRow } from '../../data/address';
import type { NodeDetail, NodeRef } from '../../data/types';
import { t } from '../../i18n';
import { lastSegments, worseInside } from '../../model/format';
import { editing, pickSelected, unmatchSelected } from '../../state/matching';
import { detail, jumpTo } from '../../state/selection';
import { graph, isJob, single } from '../../state/session';
import { copyText } from '../../state/toast';
import { traceBack } from '../../state/trace';
import { changeView, view } from '../../state/view';
import { KernelFacts } from '../Kernel';
import { RedumpButton } from '../Redump';
import { Empty, Failure, IconButton, Loading, OverflowTag, Tabs } from '../controls';
import { Icon, StateIcon } from '../icons';
import { MergeTable, Origins, mergedSides } from '../job/Merge';
import { Peers } from '../job/Peers';
import { Trends } from '../job/Trends';
import { Slots } from './Slots';
import { Stacks } from './Stacks';

function NodeLink({ to, text = to.node }: { to: NodeRef; text?: string }): JSX.Element {
  return (
    <button
      type="button"
      class={text === to.node ? 'link mono' : 'link'}
      title={to.node}
      onClick={() => jumpTo(to)}
    >
      {text}
    </button>
  );
}

type Tab = typeof view.tab.value;

function tabsOf(node: NodeDetail): Tab[] {
  const tabs: Tab[] = ['slots', 'stack'];
  if (isJob.value) tabs.push('trend');
  if (mergedSides(node).length) tabs.push('merge');
  return tabs;
}

function tabOf(node: NodeDetail): Tab {
  return tabsOf(node).find((tab) => tab === view.tab.value) ?? 'slots';
}

function Actions({ node }: { node: NodeDetail }): JSX.Element {
  return (
    <div class="actions">
      {node.cause && (node.cause !== node.row.target?.name || node.comes_from) && (
        <button
          type="button"
          class="button primary"
          title={`${node.comes_from?.node ?? node.cause} (T)`}
          onClick={traceBack}
        >
          <Icon name="trace" />
          {t().traceBack}
        </button>
      )}
      {graph.value?.editor &&
        (node.row.rule ? (
          <button
            type="button"
            class="button"
            disabled={editing.value}
            onClick={() => unmatchSelected(view.descendants.value)}
          >
            {view.descendants.value ? t().unmatchAll : t().unmatch}
          </button>
        ) : (
          <button type="button" class="button" onClick={pickSelected}>
            <Icon name="pair" />
            {t().matchByHand}
          </button>
        ))}
      <Tabs
        kind="segments"
        value={tabOf(node)}
        options={tabsOf(node).map((tab) => [tab, t().tab[tab]])}
        onChange={(tab) => changeView({ tab })}
      />
    </div>
  );
}

function Relations({ node, own }: { node: NodeDetail; own: NodeRef }): JSX.Element {
  const { row } = node;
  const { side } = own;
  const { source, twin, original } = node[side] ?? {};
  const direction = row[side]?.direction;
  const partner = row[otherSide(side)]?.name;
  return (
    <p class="relations">
      {source && (
        <button
          type="button"
          class="link mono"
          title={`${t().copy} ${source}`}
          onClick={() => copyText(source)}
        >
          {lastSegments(source, 2)}
        </button>
      )}
      {partner && partner !== own.node && (
        <span>
          {t().side[otherSide(side)]} <NodeLink to={{ side: otherSide(side), node: partner }} />
        </span>
      )}
      {row.rule && <span>{t().pairedBecause(t().rule[row.rule])}</span>}
      {twin && direction && <NodeLink to={{ side, node: twin }} text={t().twin[direction]} />}
      {original && <NodeLink to={{ side, node: original }} text={t().original} />}
    </p>
  );
}

function Members({ node }: { node: NodeDetail }): JSX.Element {
  return (
    <>
      {SIDES.filter((side) => (node[side]?.members.length ?? 0) > 1).map((side) => (
        <p class="relations">
          <span class="tag fused">
            {t().fusedGroup} · {t().side[side]}
          </span>
          {node[side]?.members.map((member) => (
            <NodeLink to={{ side, node: member }} />
          ))}
        </p>
      ))}
    </>
  );
}

function Heading({ node }: { node: NodeDetail }): JSX.Element {
  const { row } = node;
  const own = refOfRow(row, view.side.value);
  const brief = row[own.side];
  const kernel = node[own.side]?.kernel;
  const inside = worseInside(row);
  return (
    <header>
      <div class="title" data-state={row.state}>
        <span class="badge" data-state={row.state} title={t().stateHelp[row.state]}>
          <StateIcon state={row.state} label="" />
          {t().state[row.state]}
        </span>
        <h2 class="cut-start" title={own.node}>
          <bdi dir="ltr">{own.node}</bdi>
        </h2>
        <IconButton icon="copy" label={t().copyName} shortcut="Y" onClick={() => copyText(own.node)} />
        <RedumpButton of="node" />
        {own.side === 'golden' && <span class="tag">{t().side.golden}</span>}
        {inside && (
          <span class="badge" data-state={inside}>
            <StateIcon state={inside} label="" />
            {t().inside(t().state[inside])}
          </span>
        )}
        {brief && <OverflowTag node={brief} />}
        <span class="spring" />
        <Actions node={node} />
      </div>
      {node.reason && <p class="reason">{t().reason({ ...node, finding: row.finding, state: row.state })}</p>}
      <Relations node={node} own={own} />
      {brief?.kernel && kernel && <KernelFacts brief={brief.kernel} detail={kernel} />}
      <Members node={node} />
      <Peers />
      <Origins node={node} />
    </header>
  );
}

function Body(): JSX.Element {
  const { value: node, error, loading } = detail.state.value;
  if (error) return <Failure error={error} />;
  if (!node) return loading ? <Loading /> : <Empty>{t().nothingSelected}</Empty>;
  const tab = tabOf(node);
  return (
    <>
      <Heading node={node} />
      <div class="detail-panes" data-tab={tab}>
        {tab === 'trend' && <Trends />}
        {tab === 'merge' && <MergeTable node={node} />}
        {(tab === 'slots' || tab === 'stack') && (
          <>
            <Slots node={node} sides={single.value ? ['target'] : SIDES} />
            <Stacks node={node} />
          </>
        )}
      </div>
    </>
  );
}

export function Details(): JSX.Element {
  return (
    <section class="details" aria-label={t().details}>
      <Body />
    </section>
  );
}
