// The geometry of the chart: execution order across, and a log scale up with a row each for zero and for NaN.
import type { Chart, ChartPoint, Figure } from '../data/types';
import { numberOf } from './format';
import type { Size } from './layout';

const MARGIN = { left: 46, right: 14, top: 8, bottom: 8 };
/** Between the log scale and the rows beyond its ends. */
const BREAK = 13;
const TICK_SPACING = 17;
const MAX_DECADES = 12;
const DECADES_UNDER_NOISE = 2;

function decadesOf(figures: Figure[]): number[] {
  return figures.map((figure) => Math.log10(numberOf(figure))).filter(Number.isFinite);
}

export class Plot {
  readonly left = MARGIN.left;
  readonly top = MARGIN.top;
  readonly right: number;
  readonly bottom: number;
  readonly ticks: { y: number; label: string }[] = [];
  private readonly lowest: number;
  private readonly highest: number;
  private readonly scaleTop: number;

  constructor(
    readonly chart: Chart,
    size: Size,
  ) {
    this.right = size.width - MARGIN.right;
    this.bottom = size.height - MARGIN.bottom;
    // The scale follows the errors and the usual noise; a spike in the noise is cut off.
    const noises = decadesOf(chart.points.map(({ noise }) => noise)).sort((a, b) => a - b);
    const usualNoise = noises.slice(noises.length >> 1).slice(0, 1);
    const decades = [...decadesOf(chart.points.map(({ error }) => error)), ...usualNoise];
    const nonFinite = chart.points.some(({ error }) => typeof error !== 'number');
    this.highest = decades.length ? Math.ceil(Math.max(...decades)) : 0;
    const floor =
      usualNoise[0] === undefined ? this.highest - MAX_DECADES : usualNoise[0] - DECADES_UNDER_NOISE;
    this.lowest = Math.floor(Math.max(floor, Math.min(this.highest - 2, ...decades)));
    this.scaleTop = this.top + (nonFinite ? BREAK : 0);

    const stride = Math.max(
      1,
      Math.ceil(TICK_SPACING / (this.y(10 ** this.lowest) - this.y(10 ** (this.lowest + 1)))),
    );
    for (let decade = this.highest; decade >= this.lowest; decade -= stride) {
      this.ticks.push({ y: this.y(10 ** decade), label: decade === 0 ? '1' : `1e${decade}` });
    }
    this.ticks.push({ y: this.bottom, label: '0' });
    if (nonFinite) this.ticks.push({ y: this.top, label: 'NaN' });
  }

  x(order: number): number {
    const { from, to } = this.chart;
    return this.left + ((order - from + 0.5) / (to - from)) * (this.right - this.left);
  }

  orderAt(x: number): number {
    const { from, to } = this.chart;
    return from + ((x - this.left) / (this.right - this.left)) * (to - from);
  }

  y(figure: Figure): number {
    if (typeof figure !== 'number') return this.top;
    if (figure <= 0) return this.bottom;
    const share = Math.min(1, (this.highest - Math.log10(figure)) / (this.highest - this.lowest));
    return this.scaleTop + Math.max(0, share) * (this.bottom - BREAK - this.scaleTop);
  }

  /** Causes draw the pointer from further away, since they are what people aim for. */
  nearest(x: number, y: number): ChartPoint | undefined {
    const distance = (point: ChartPoint) =>
      Math.hypot(this.x(point.order) - x, (this.y(point.error) - y) / 3) - (isCause(point) ? 5 : 0);
    return this.chart.points.reduce<ChartPoint | undefined>(
      (best, point) => (best && distance(best) <= distance(point) ? best : point),
      undefined,
    );
  }

  /** Path data for dots, drawn by a stroke with round caps. */
  dots(points: ChartPoint[]): string {
    return points
      .map(({ order, error }) => `M${this.x(order).toFixed(1)} ${this.y(error).toFixed(1)}h0`)
      .join('');
  }

  /** Path data for the area under the noise floor. */
  noiseArea(): string {
    const steps = this.chart.points
      .filter(({ noise }) => typeof noise === 'number' && noise > 0)
      .map(
        ({ order, noise }, at) => `${at ? `H${this.x(order).toFixed(1)}` : ''}V${this.y(noise).toFixed(1)}`,
      );
    return steps.length ? `M${this.left} ${this.bottom}${steps.join('')}H${this.right}V${this.bottom}` : '';
  }
}

export function isCause({ state }: ChartPoint): boolean {
  return state === 'error' || state === 'warning';
}
