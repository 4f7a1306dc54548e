// The heat map at full size in the middle of the page, and small beside the verdict.
import type { JSX } from 'preact';
import { t } from '../../i18n';
import { formatCount } from '../../model/format';
import { isNonFinite, stateOf } from '../../model/heat';
import { firstGraph, zoomJob, zoomedGraphs } from '../../state/job';
import { goToSuspect } from '../../state/selection';
import { isJob, single, summary } from '../../state/session';
import { STATES } from '../../state/view';
import { useSize } from '../controls';
import { StateIcon } from '../icons';
import { HeatMap } from './HeatMap';

const SMALL_HEIGHT = 64;

function Legend(): JSX.Element {
  const graphs = zoomedGraphs.value;
  const counts = STATES.map((state) => ({
    state,
    count: graphs.filter((graph) => stateOf(graph) === state).length,
  }));
  return (
    <p class="heat-legend">
      {counts
        .filter(({ count }) => count > 0)
        .map(({ state, count }) => (
          <span data-state={state} title={t().job.stateHelp[state]}>
            <StateIcon state={state} label="" />
            {t().state[state]} <b>{formatCount(count)}</b>
          </span>
        ))}
      <span class="spring" />
      {!single.value && (
        <span title={t().job.depthHelp}>
          {t().job.largestError} 1e-8 <i class="ramp" /> 1
        </span>
      )}
      {graphs.some(isNonFinite) && (
        <span>
          <i class="non-finite" /> {t().heat['non-finite']}
        </span>
      )}
    </p>
  );
}

export function JobView(): JSX.Element {
  const [frame, room] = useSize<HTMLDivElement>();
  const graphs = zoomedGraphs.value;
  const first = firstGraph.value;
  return (
    <figure class="job">
      <figcaption>
        <b>{t().job.heatMap}</b>
        {first && (
          <button type="button" class="link" onClick={() => goToSuspect(0)}>
            {t().job.begins(t().place(first.step, first.rank))}
          </button>
        )}
        <span class="spring" />
        {graphs.length < (summary.value?.graphs.length ?? 0) ? (
          <button type="button" class="link" onClick={() => zoomJob()}>
            {t().resetZoom}
          </button>
        ) : (
          <span>{t().job.hint}</span>
        )}
      </figcaption>
      <div ref={frame} class="job-canvas">
        {room.width > 0 && <HeatMap graphs={graphs} room={room} shape="full" />}
      </div>
      <Legend />
    </figure>
  );
}

function Glance(): JSX.Element {
  const [frame, { width }] = useSize<HTMLDivElement>();
  const graphs = summary.value?.graphs ?? [];
  return (
    <div ref={frame} class="job-glance">
      {width > 0 && <HeatMap graphs={graphs} room={{ width, height: SMALL_HEIGHT }} shape="small" />}
    </div>
  );
}

export function JobGlance(): JSX.Element | null {
  return isJob.value ? <Glance /> : null;
}
