// Counts stand on a log scale, so that one element among a billion still shows.
import type { JSX } from 'preact';
import { SIDES } from '../../data/address';
import type { Pictures } from '../../data/pictures';
import { t } from '../../i18n';
import { formatCount, formatFigure, numberOf } from '../../model/format';

const LEAST_BINS = 12;

interface BarsProps {
  series: Record<string, number[]>;
  /** The value at the left edge of a bin. */
  edge: (bin: number) => number;
  describe: (bin: number) => string;
}

function Bars({ series, edge, describe }: BarsProps): JSX.Element {
  const lists = Object.values(series);
  const bins = lists[0]?.length ?? 0;
  const most = Math.max(1, ...lists.flat());
  const top = (count: number) => (count ? 1 - Math.log(2 * count) / Math.log(2 * most) : 1);
  const label = (bin: number) => formatFigure(edge(bin), 3);
  return (
    <div class="bars">
      <div class="ticks upright">
        <span>{formatCount(most)}</span>
        <span>0</span>
      </div>
      <svg viewBox={`0 0 ${bins} 1`} preserveAspectRatio="none">
        {Object.entries(series).map(([name, counts]) => (
          <path class={name} d={`M0 1${counts.map((count) => `V${top(count)}h1`).join('')}V1`} />
        ))}
        {lists[0]?.map((_, bin) => (
          <rect x={bin} width={1} height={1}>
            <title>{`${label(bin)} … ${label(bin + 1)}\n${describe(bin)}`}</title>
          </rect>
        ))}
      </svg>
      <div class="ticks">
        {[0, bins / 2, bins].map((bin) => (
          <span>{label(bin)}</span>
        ))}
      </div>
    </div>
  );
}

export function ValueHistogram({ values }: Pictures): JSX.Element {
  const { golden, target } = values;
  const low = numberOf(values.low);
  const width = (numberOf(values.high) - low) / target.length;
  return (
    <section aria-label={t().pictures.values}>
      <header>
        <h3 class="spring">{t().pictures.values}</h3>
        {SIDES.map((side) => (
          <span class={`key ${side}`}>{t().side[side]}</span>
        ))}
      </header>
      <Bars
        series={{ golden, target }}
        edge={(bin) => low + bin * width}
        describe={(bin) =>
          SIDES.map((side) => `${t().side[side]}: ${formatCount(values[side][bin] ?? 0)}`).join('\n')
        }
      />
    </section>
  );
}

export function ErrorHistogram({ errors }: Pictures): JSX.Element {
  const words = t().pictures;
  const padding = Math.max(0, LEAST_BINS - errors.counts.length);
  const off = [...Array<number>(padding).fill(0), ...errors.counts];
  return (
    <section aria-label={words.errors}>
      <header>
        <h3 class="spring">{words.errors}</h3>
        <span>{words.equal(formatCount(errors.equal))}</span>
        {errors.non_finite > 0 && (
          <span class="key non-finite">{words.nonFinite(formatCount(errors.non_finite))}</span>
        )}
      </header>
      <Bars
        series={{ off }}
        edge={(bin) => 2 ** (errors.first_exponent - padding + bin)}
        describe={(bin) => formatCount(off[bin] ?? 0)}
      />
    </section>
  );
}
