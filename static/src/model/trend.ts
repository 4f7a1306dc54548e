// The geometry of one slot's trend: steps or ranks across, and one measure up, with a row of its own for NaN and Inf.
import type { Statistic, TrendPoint } from '../data/job-types';
import type { Figure, Side } from '../data/types';
import { exponential } from './format';
import { strideOf } from './heat';
import type { Size } from './layout';

export type Measure = 'error' | Statistic;

const MARGIN = { left: 68, right: 14, top: 12, bottom: 28 };
/** Between the scale and the rows beyond its ends. */
const BREAK = 16;
const TICK_SPACING = { across: 36, up: 22 };

/** An error belongs to the pair, and is drawn once. */
export function figureOf(point: TrendPoint, measure: Measure, side: Side): Figure | null {
  if (measure === 'error') return side === 'target' ? point.error : null;
  return point[side]?.[measure] ?? null;
}

/** The smallest of 1, 2, 5, 10... times a power of ten that is at least `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** With as many digits as tell it from its neighbours. */
function tickLabel(value: number, step: number): string {
  const decade = Math.floor(Math.log10(Math.abs(value)));
  const last = Math.floor(Math.log10(step));
  if (value === 0) return '0';
  return decade < -3 || decade > 5 ? exponential(value, decade - last) : value.toFixed(Math.max(0, -last));
}

export class TrendPlot {
  readonly left = MARGIN.left;
  readonly top = MARGIN.top;
  readonly right: number;
  readonly bottom: number;
  readonly ticks: { y: number; label: string }[] = [];
  private readonly scale: { low: number; high: number; top: number; bottom: number };

  /** Errors are on a log scale, and statistics on a linear one. */
  constructor(
    readonly points: TrendPoint[],
    readonly measure: Measure,
    size: Size,
  ) {
    this.right = size.width - MARGIN.right;
    this.bottom = size.height - MARGIN.bottom;
    const logarithmic = measure === 'error';
    const figures = points.flatMap((point) => [
      figureOf(point, measure, 'target'),
      figureOf(point, measure, 'golden'),
    ]);
    const nonFinite = figures.some((figure) => typeof figure === 'string');
    const values = figures
      .filter((figure) => typeof figure === 'number')
      .map((figure) => (logarithmic ? Math.log10(figure) : figure))
      .filter(Number.isFinite);
    const top = this.top + (nonFinite ? BREAK : 0);
    const bottom = this.bottom - (logarithmic ? BREAK : 0);
    const least = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
    const most = values.reduce((a, b) => Math.max(a, b), values[0] ?? 0);
    // Rounding noise is not blown up to fill the chart.
    const span = Math.max(most - least, logarithmic ? 1 : Math.abs(most) / 1000) || 1;
    const spacing = (span * TICK_SPACING.up) / Math.max(TICK_SPACING.up, bottom - top);
    const step = logarithmic ? Math.ceil(spacing) : roundStep(spacing);
    const first = Math.floor((logarithmic ? least : (least + most - span) / 2) / step);
    const last = Math.max(first + 1, Math.ceil((logarithmic ? most : (least + most + span) / 2) / step));
    this.scale = { low: first * step, high: last * step, top, bottom };

    for (let tick = first; tick <= last && values.length; tick++) {
      const value = tick * step;
      const label = logarithmic ? (value ? `1e${value}` : '1') : tickLabel(value, step);
      this.ticks.push({ y: this.y(logarithmic ? 10 ** value : value), label });
    }
    if (logarithmic) this.ticks.push({ y: this.bottom, label: '0' });
    if (nonFinite) this.ticks.push({ y: this.top, label: 'NaN/Inf' });
  }

  /** From one point to the next, in pixels. */
  get pitch(): number {
    return (this.right - this.left) / this.points.length;
  }

  x(index: number): number {
    return this.left + (index + 0.5) * this.pitch;
  }

  y(figure: Figure): number {
    if (typeof figure !== 'number') return this.top;
    if (this.measure === 'error' && figure <= 0) return this.bottom;
    const { low, high, top, bottom } = this.scale;
    const value = this.measure === 'error' ? Math.log10(figure) : figure;
    return bottom - ((value - low) / (high - low)) * (bottom - top);
  }

  isLabelled(index: number): boolean {
    return index % strideOf(TICK_SPACING.across / this.pitch) === 0;
  }

  /** Height counts too, so that one outlier among a thousand ranks can be picked. */
  nearest(x: number, y: number): number {
    const distances = this.points.map((point, at) => {
      const figure = figureOf(point, this.measure, 'target');
      return Math.hypot(this.x(at) - x, ((figure === null ? this.bottom : this.y(figure)) - y) / 6);
    });
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b)));
  }

  /** Path data for one side's finite figures: joined, with a gap at every other point, or as dots. */
  path(side: Side, joined: boolean): string {
    const figures = this.points.map((point) => figureOf(point, this.measure, side));
    return figures
      .map((figure, at) => {
        if (typeof figure !== 'number') return '';
        const command = joined && typeof figures[at - 1] === 'number' ? 'L' : 'M';
        return `${command}${this.x(at).toFixed(1)} ${this.y(figure).toFixed(1)}h0`;
      })
      .join('');
  }
}
