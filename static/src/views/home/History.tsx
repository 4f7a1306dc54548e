// Each comparison's verdict, worst error and coverage. A line joins those of one project and branch.
import type { JSX } from 'preact';
import type { Point } from '../../data/service';
import { t } from '../../i18n';
import { words } from '../../i18n/home';
import { formatError, formatShare, numberOf } from '../../model/format';
import { linkTo } from '../../state/home';
import { useSize } from '../controls';
import { StateShape } from '../icons';
import { formatTime } from './JobTable';

const [LEFT, TOP, PLOT, GAP, BARS, HEIGHT] = [64, 14, 120, 18, 22, 196];
const BARS_END = TOP + PLOT + GAP + BARS;
const MOST_TICKS = 5;

function describe({ verdict, created, labels, worst_error, coverage, first_suspect }: Point): string {
  return [
    `${t().state[verdict ?? 'pass']} · ${formatTime(created)}`,
    ...Object.entries(labels).map(([name, value]) => `${name}: ${value}`),
    worst_error !== null && `${words().worstError}: ${formatError(worst_error)}`,
    coverage !== null && `${words().coverage}: ${formatShare(coverage)}`,
    first_suspect,
  ]
    .filter(Boolean)
    .join('\n');
}

export function History({ points }: { points: Point[] }): JSX.Element {
  const [frame, { width }] = useSize<HTMLDivElement>();
  const powerOf = (point: Point) => Math.log10(numberOf(point.worst_error ?? 0));
  const powers = points.map(powerOf).filter(Number.isFinite);
  const high = Math.ceil(powers.length ? Math.max(...powers) : 0);
  // The lowest line stands for zero.
  const low = Math.floor(Math.min(high - 2, ...powers)) - 1;
  const stride = Math.ceil((high - low) / MOST_TICKS);
  const ticks = Array.from({ length: Math.floor((high - low) / stride) }, (_, at) => high - at * stride);
  const slot = Math.max(0, width - LEFT) / points.length;
  const x = (index: number) => LEFT + slot * (index + 0.5);
  const y = (power: number) => TOP + (PLOT * (high - Math.max(low, Math.min(high, power)))) / (high - low);
  const bar = Math.min(14, slot * 0.7);

  const lines = new Map<string, string>();
  points.forEach((point, index) => {
    const series = JSON.stringify([point.labels.project, point.labels.branch]);
    lines.set(series, `${lines.get(series) ?? ''} ${x(index)},${y(powerOf(point))}`);
  });

  return (
    <section class="history" aria-label={words().history}>
      <p>
        <b>{words().history}</b> {words().historyHint}
      </p>
      <div ref={frame}>
        <svg width="100%" height={HEIGHT}>
          {[...ticks, low].map((power) => (
            <g key={power}>
              <line x1={LEFT} x2={width} y1={y(power)} y2={y(power)} />
              <text x={LEFT - 8} y={y(power) + 4} text-anchor="end">
                {power === low ? 0 : power ? `1e${power}` : 1}
              </text>
            </g>
          ))}
          <text x={LEFT - 8} y={BARS_END - 7} text-anchor="end">
            {words().coverage}
          </text>
          <text x={LEFT} y={HEIGHT - 4}>
            {formatTime(points[0]?.created ?? '')}
          </text>
          <text x={width} y={HEIGHT - 4} text-anchor="end">
            {formatTime(points.at(-1)?.created ?? '')}
          </text>
          {Array.from(lines, ([series, corners]) => (
            <polyline key={series} points={corners} />
          ))}
          {points.map((point, index) => {
            const height = BARS * (point.coverage ?? 0);
            // The table has the same links, so the keyboard need not pass through these.
            return (
              <a key={point.id} href={linkTo(point.id)} tabindex={-1}>
                <title>{describe(point)}</title>
                <rect class="column" x={x(index) - slot / 2} width={slot} height={BARS_END} />
                <rect class="bar" x={x(index) - bar / 2} y={BARS_END - height} width={bar} height={height} />
                <StateShape state={point.verdict ?? 'pass'} x={x(index) - 8} y={y(powerOf(point)) - 8} />
              </a>
            );
          })}
        </svg>
      </div>
    </section>
  );
}
