// The largest error over two chosen axes: a bad tile is a block, and a bad token or head a stripe.
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { HeatAxis, Pictures } from '../../data/pictures';
import { t } from '../../i18n';
import { formatFigure, numberOf } from '../../model/format';
import { Select } from '../controls';

type Heat = Pictures['heat'];
type Direction = 'rows' | 'columns';

function largestOf({ errors }: Heat): number {
  return errors.reduce<number>(
    (most, error) => (typeof error === 'number' ? Math.max(most, error) : most),
    0,
  );
}

function paint(canvas: HTMLCanvasElement, heat: Heat): void {
  const context = canvas.getContext('2d');
  if (!context) return;
  const style = getComputedStyle(canvas);
  const [finite, nonFinite] = [style.getPropertyValue('--error'), style.getPropertyValue('--non-finite')];
  const largest = largestOf(heat) || 1;
  context.clearRect(0, 0, canvas.width, canvas.height);
  heat.errors.forEach((error, cell) => {
    context.fillStyle = typeof error === 'number' ? finite : nonFinite;
    // The root keeps the noise visible beside a fault.
    context.globalAlpha = Math.min(1, Math.sqrt(numberOf(error) / largest));
    context.fillRect(cell % canvas.width, Math.floor(cell / canvas.width), 1, 1);
  });
}

/** The cell as Python would slice it: [:, 3, 64:128]. */
function sliceOf(shape: number[], { rows, columns }: Heat, cell: number): string {
  const parts = shape.map(() => ':');
  function narrow({ axis, step }: HeatAxis, at: number): void {
    if (axis === null) return;
    parts[axis] = step === 1 ? `${at}` : `${at * step}:${Math.min((at + 1) * step, shape[axis] ?? 0)}`;
  }
  narrow(rows, Math.floor(cell / columns.cells));
  narrow(columns, cell % columns.cells);
  return `[${parts.join(', ')}]`;
}

interface HeatMapProps extends Pictures {
  onAxes: (axes: Partial<Record<Direction, number>>) => void;
}

export function HeatMap({ shape, heat, onAxes }: HeatMapProps): JSX.Element {
  const words = t().pictures;
  const canvas = useRef<HTMLCanvasElement>(null);
  const pointed = useSignal<number | null>(null);
  useLayoutEffect(() => {
    if (canvas.current) paint(canvas.current, heat);
  }, [heat]);

  function point({ offsetX, offsetY, currentTarget }: JSX.TargetedPointerEvent<HTMLCanvasElement>): void {
    const along = (share: number, { cells }: HeatAxis) =>
      Math.max(0, Math.min(cells - 1, Math.floor(share * cells)));
    pointed.value =
      along(offsetY / currentTarget.clientHeight, heat.rows) * heat.columns.cells +
      along(offsetX / currentTarget.clientWidth, heat.columns);
  }

  /** Choosing the axis that the other direction has swaps the two. */
  function choose(direction: Direction, axis: number | null): void {
    const other = direction === 'rows' ? 'columns' : 'rows';
    const kept = heat[heat[other].axis === axis ? direction : other].axis;
    onAxes({ [direction]: axis ?? undefined, [other]: kept ?? undefined });
  }

  const largest = largestOf(heat);
  const cell = pointed.value ?? heat.errors.indexOf(heat.errors.includes('inf') ? 'inf' : largest);
  const ticks = ({ axis }: HeatAxis) =>
    axis !== null && [0, (shape[axis] ?? 1) - 1].map((index) => <span>{index}</span>);
  return (
    <section class="heat" aria-label={words.heat}>
      <header>
        <h3 class="spring">{words.heat}</h3>
        {(['rows', 'columns'] as const)
          .filter((direction) => shape.length > 1 && heat[direction].axis !== null)
          .map((direction) => (
            <label>
              {words[direction]}
              <Select
                label={words[direction]}
                value={heat[direction].axis}
                options={shape.map((size, axis) => [axis, words.axis(axis, size)])}
                onChange={(axis) => choose(direction, axis)}
              />
            </label>
          ))}
      </header>
      <div class="bars">
        <div class="ticks upright">{ticks(heat.rows)}</div>
        <canvas
          ref={canvas}
          role="img"
          aria-label={words.heatHelp}
          width={heat.columns.cells}
          height={heat.rows.cells}
          onPointerMove={point}
          onPointerLeave={() => (pointed.value = null)}
        />
        <div class="ticks">{ticks(heat.columns)}</div>
      </div>
      <footer title={words.heatHelp}>
        <output class="mono spring">
          {sliceOf(shape, heat, cell)} {words.upTo(formatFigure(heat.errors[cell] ?? 0, 3))}
        </output>
        0 <span class="scale" /> {formatFigure(largest, 3)}
      </footer>
    </section>
  );
}
