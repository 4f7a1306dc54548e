// One slot of the selected node, over the steps of this rank and over the ranks of this step.
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { SIDES } from '../../data/address';
import type { TrendPoint } from '../../data/job-types';
import type { Figure } from '../../data/types';
import { t } from '../../i18n';
import { formatError, formatStatistic } from '../../model/format';
import { COORDINATES, type Coordinate } from '../../model/heat';
import type { Size } from '../../model/layout';
import { type Measure, TrendPlot, figureOf } from '../../model/trend';
import { graphsAlong, trendSlot, trendSlots, trends, verdictAt } from '../../state/job';
import { detail, isHere, jumpTo } from '../../state/selection';
import { graphSummary, single } from '../../state/session';
import { MEASURES, changeView, view } from '../../state/view';
import { Empty, Failure, Loading, Select, Tabs, useSize, Ticks } from '../controls';
import { StateShape } from '../icons';

/** Points closer than this many pixels are drawn small. */
const CROWDED = 7;

function measure(): Measure {
  return single.value && view.measure.value === 'error' ? 'Norm' : view.measure.value;
}

function format(figure: Figure | null): string {
  return figure === null ? '–' : formatStatistic(String(figure), 6);
}

function Marks({ plot, coordinate }: { plot: TrendPlot; coordinate: Coordinate }): JSX.Element {
  return (
    <g class={plot.pitch < CROWDED ? 'crowded' : undefined}>
      <Ticks plot={plot} />
      {[...SIDES].reverse().map((side) => (
        <>
          {coordinate === 'step' && <path class={`line ${side}`} d={plot.path(side, true)} />}
          <path class={`points ${side}`} d={plot.path(side, false)} />
        </>
      ))}
      {plot.points.map((point, at) => {
        const [target, golden] = SIDES.map((side) => figureOf(point, plot.measure, side));
        const verdict = verdictAt(point);
        return (
          <g transform={`translate(${plot.x(at)})`}>
            {plot.isLabelled(at) && (
              <text class="across" y={plot.bottom + 14}>
                {point[coordinate]}
              </text>
            )}
            {typeof golden === 'string' && <circle class="non-finite golden" cy={plot.top} r={6} />}
            {typeof target === 'string' && (
              <path class="non-finite target" d={`M0 ${plot.top - 5}l5 5-5 5-5-5z`} />
            )}
            {typeof target === 'number' && verdict && (
              <g transform={`translate(0 ${plot.y(target)}) scale(0.8)`}>
                <StateShape state={verdict} x={-8} y={-8} />
              </g>
            )}
          </g>
        );
      })}
    </g>
  );
}

/** The figures of one point, in words. */
function Reading({ point }: { point: TrendPoint }): JSX.Element {
  const shown = measure();
  return (
    <span class="reading" role="status">
      {t().place(point.step, point.rank)}
      {!point.target && <i>{t().job.notThere}</i>}
      {shown !== 'error' &&
        SIDES.filter((side) => point[side]).map((side) => (
          <span>
            {!single.value && t().sideLetter[side]} <b>{format(figureOf(point, shown, side))}</b>
          </span>
        ))}
      {point.error !== null && <b>{t().slotError(formatError(point.error))}</b>}
    </span>
  );
}

interface CanvasProps {
  points: TrendPoint[];
  coordinate: Coordinate;
  size: Size;
  onPoint: (point?: TrendPoint) => void;
}

function Canvas({ points, coordinate, size, onPoint }: CanvasProps): JSX.Element {
  const shown = measure();
  const plot = useMemo(() => new TrendPlot(points, shown, size), [points, shown, size]);
  const marks = useMemo(() => <Marks plot={plot} coordinate={coordinate} />, [plot, coordinate]);
  const here = points.findIndex(isHere);

  function pointUnder(event: JSX.TargetedMouseEvent<SVGSVGElement>): TrendPoint | undefined {
    const box = event.currentTarget.getBoundingClientRect();
    return points[plot.nearest(event.clientX - box.left, event.clientY - box.top)];
  }

  function go(point?: TrendPoint): void {
    const node = detail.state.value.value?.row.target?.name;
    if (node && point?.target) jumpTo({ side: 'target', node }, point, { slot: trendSlot.value ?? '' });
  }

  return (
    <svg
      role="img"
      aria-label={t().job.trend[coordinate]}
      onPointerMove={(event) => onPoint(pointUnder(event))}
      onPointerLeave={() => onPoint()}
      onClick={(event) => go(pointUnder(event))}
    >
      {here >= 0 && <path class="here" d={`M${plot.x(here)} ${plot.top - 6}V${plot.bottom + 4}`} />}
      {marks}
    </svg>
  );
}

function Trend({ coordinate }: { coordinate: Coordinate }): JSX.Element {
  const [frame, size] = useSize<HTMLDivElement>();
  const hovered = useSignal<TrendPoint | undefined>(undefined);
  const { value: points, error, loading } = trends[coordinate].state.value;
  const point = points?.find((each) => each === hovered.value) ?? points?.find(isHere);
  return (
    <figure class="chart trend" data-along={coordinate} aria-busy={loading}>
      <figcaption>
        <b>{t().job.trend[coordinate]}</b>
        <span class="spring" />
        {point && <Reading point={point} />}
      </figcaption>
      <div ref={frame} class="chart-canvas">
        {error !== undefined && <Failure error={error} />}
        {!points && loading && <Loading />}
        {points && points.length > 0 && size.width > 0 && (
          <Canvas
            points={points}
            coordinate={coordinate}
            size={size}
            onPoint={(to) => (hovered.value = to)}
          />
        )}
      </div>
    </figure>
  );
}

export function Trends(): JSX.Element {
  const slot = trendSlot.value;
  const coordinates = COORDINATES.filter((coordinate) => graphsAlong(coordinate).length > 1);
  const measures = MEASURES.filter((each) => each !== 'error' || !single.value);
  if (!slot || !graphSummary.value) return <Empty>{t().job.noTrend}</Empty>;
  return (
    <div class="trends">
      <div class="list-head">
        <Select
          label={t().slot}
          value={slot}
          options={trendSlots.value.map(({ label }) => [label, label])}
          onChange={(label) => changeView({ slot: label })}
        />
        <Tabs
          kind="segments"
          value={measure()}
          options={measures.map((each) => [each, each === 'error' ? t().relativeError : each])}
          onChange={(each) => changeView({ measure: each })}
        />
        <span class="spring" />
        {measure() !== 'error' &&
          !single.value &&
          SIDES.map((side) => <span class={`trend-key ${side}`}>{t().side[side]}</span>)}
      </div>
      <div class="trend-charts">
        {coordinates.map((coordinate) => (
          <Trend key={coordinate} coordinate={coordinate} />
        ))}
      </div>
    </div>
  );
}
