// Error against execution order. A fault shows as the place where the dots leave the noise floor.
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Chart, ChartPoint } from '../data/types';
import { t } from '../i18n';
import { formatError, formatStatistic } from '../model/format';
import type { Size } from '../model/layout';
import { Plot, isCause } from '../model/plot';
import { chart, resetChart, zoomChart, zoomed } from '../state/chart';
import { detail, jumpToTarget } from '../state/selection';
import { single } from '../state/session';
import { Empty, Failure, drag, useSize, Ticks } from './controls';
import { StateIcon, StateShape } from './icons';

const BRUSH_PIXELS = 5;
const MARK_SCALE = 0.8;

function Marks({ plot }: { plot: Plot }): JSX.Element {
  const { points, micro_steps, from, to } = plot.chart;
  const causes = points
    .filter(isCause)
    .sort((a, b) => Number(a.state === 'error') - Number(b.state === 'error'));
  const boundaries = micro_steps.length > 64 ? [] : micro_steps.filter((order) => order > from && order < to);
  return (
    <g>
      <path class="noise" d={plot.noiseArea()} />
      <Ticks plot={plot} />
      <path
        class="micro-steps"
        d={boundaries
          .map((order) => `M${Math.round(plot.x(order - 0.5)) + 0.5} ${plot.top}V${plot.bottom}`)
          .join('')}
      />
      <path
        class="dots"
        d={plot.dots(points.filter((point) => !isCause(point) && point.state !== 'inherited'))}
      />
      <path class="dots inherited" d={plot.dots(points.filter(({ state }) => state === 'inherited'))} />
      {causes.map(({ order, error, state }) => (
        <g transform={`translate(${plot.x(order)} ${plot.y(error)}) scale(${MARK_SCALE})`}>
          <StateShape state={state} x={-8} y={-8} />
        </g>
      ))}
    </g>
  );
}

function Cursor({ plot }: { plot: Plot }): JSX.Element | null {
  const order = detail.state.value.value?.row.target?.order ?? -1;
  if (order < plot.chart.from || order >= plot.chart.to) return null;
  return <div class="cursor" style={{ translate: `${Math.round(plot.x(order))}px` }} />;
}

function Tip({ plot, point }: { plot: Plot; point: ChartPoint }): JSX.Element {
  const x = plot.x(point.order);
  // It slides from one edge to the other with the point, and so never leaves the chart.
  const place = { left: x, translate: `${(-100 * x) / plot.right}%` };
  return (
    <p class="chart-tip" style={place}>
      <StateIcon state={point.state} />
      <span>{point.node}</span>
      <b>{single.value ? formatStatistic(String(point.error), 5) : formatError(point.error)}</b>
    </p>
  );
}

function Canvas({ data, size }: { data: Chart; size: Size }): JSX.Element {
  const plot = useMemo(() => new Plot(data, size), [data, size]);
  const marks = useMemo(() => <Marks plot={plot} />, [plot]);
  const hovered = useSignal<ChartPoint | undefined>(undefined);
  const brush = useSignal<[number, number] | null>(null);

  function onPointerDown(event: JSX.TargetedPointerEvent<SVGSVGElement>): void {
    const box = event.currentTarget.getBoundingClientRect();
    const xOf = ({ clientX }: PointerEvent) => Math.max(plot.left, Math.min(plot.right, clientX - box.left));
    const start = xOf(event);
    const clicked = plot.nearest(start, event.clientY - box.top);
    drag(
      event,
      (move) => {
        const now = xOf(move);
        if (brush.value || Math.abs(now - start) > BRUSH_PIXELS)
          brush.value = [Math.min(start, now), Math.max(start, now)];
      },
      () => {
        if (brush.value) zoomChart(plot.orderAt(brush.value[0]), plot.orderAt(brush.value[1]));
        else if (clicked) jumpToTarget(clicked.node);
        brush.value = null;
        hovered.value = undefined;
      },
    );
  }

  function onPointerMove({ currentTarget, clientX, clientY }: JSX.TargetedPointerEvent<SVGSVGElement>): void {
    const box = currentTarget.getBoundingClientRect();
    hovered.value = plot.nearest(clientX - box.left, clientY - box.top);
  }

  const point = brush.value ? undefined : hovered.value;
  return (
    <>
      <Cursor plot={plot} />
      <svg
        role="img"
        aria-label={single.value ? t().chartAlone : t().chart}
        onPointerDown={onPointerDown}
        onPointerMove={onPointerMove}
        onPointerLeave={() => (hovered.value = undefined)}
      >
        {marks}
        {point && <circle class="hover" cx={plot.x(point.order)} cy={plot.y(point.error)} r={5} />}
        {brush.value && (
          <rect
            class="brush"
            x={brush.value[0]}
            width={brush.value[1] - brush.value[0]}
            height={size.height}
          />
        )}
      </svg>
      {point && <Tip plot={plot} point={point} />}
    </>
  );
}

export function ErrorChart(): JSX.Element {
  const [frame, size] = useSize<HTMLDivElement>();
  const { value: data, error } = chart.state.value;
  return (
    <figure class="chart">
      <figcaption>
        <b>{single.value ? t().chartAlone : t().chart}</b>
        {!single.value && <span class="noise-key">{t().noiseFloor}</span>}
        <span class="spring" />
        {data && <span>{t().records(data.from, data.to)}</span>}
        {zoomed.value ? (
          <button type="button" class="link" onClick={resetChart}>
            {t().resetZoom}
          </button>
        ) : (
          <span>{t().chartHint}</span>
        )}
      </figcaption>
      <div ref={frame} class="chart-canvas">
        {error !== undefined && <Failure error={error} />}
        {data?.points.length === 0 && <Empty>{t().chartEmpty}</Empty>}
        {data && data.points.length > 0 && size.width > 0 && <Canvas data={data} size={size} />}
      </div>
    </figure>
  );
}
