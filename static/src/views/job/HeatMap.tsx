// Every step and rank of a job as one cell: the colour is its state, and the depth its largest error.
import { signal, useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import type { GraphSummary } from '../../data/types';
import { t } from '../../i18n';
import { errorShare, formatError } from '../../model/format';
import { type Cell, HeatGrid, isNonFinite, stateOf } from '../../model/heat';
import type { Size } from '../../model/layout';
import { showMode } from '../../state/commands';
import { firstGraph, zoomJob } from '../../state/job';
import { goToPlace } from '../../state/selection';
import { graphSummary, single } from '../../state/session';
import { drag } from '../controls';
import { StateIcon, StateShape } from '../icons';

/** A small map has no axes, no figures and no zoom. */
const SHAPES = {
  small: { left: 0, top: 0, largestCell: { width: 44, height: 16 } },
  full: { left: 58, top: 22, largestCell: { width: 132, height: 46 } },
};
const DEPTHS = 8;
const BRUSH_PIXELS = 5;
const ROOM_FOR_FIGURE = { width: 76, height: 20 };
const ROOM_FOR_MARK = 14;
/** More marks than this on small cells would hide the map. */
const MOST_MARKS = 12;

const hovered = signal<{ grid: HeatGrid; cell: Cell; x: number; y: number } | null>(null);

/** One run alone has no error, other than NaN and Inf. */
function errorText(graph?: GraphSummary): string {
  return graph?.error == null || (single.value && !isNonFinite(graph)) ? '' : formatError(graph.error);
}

/** Cells of one colour are one path, which keeps a map of 10,000 cells light. */
function Cells({ grid }: { grid: HeatGrid }): JSX.Element {
  const paths = new Map<string, string[]>();
  for (const cell of grid.cells) {
    const { graph } = cell;
    const { x, y, width, height } = grid.box(cell);
    const depth = Math.round(errorShare(graph?.error ?? 0) * DEPTHS) / DEPTHS;
    const colour = graph ? `${stateOf(graph)} ${isNonFinite(graph) ? 'non-finite' : depth}` : 'missing';
    const parts = paths.get(colour) ?? [];
    paths.set(colour, parts);
    parts.push(`M${x} ${y}h${width}v${height}h${-width}z`);
  }
  return (
    <g class="cells">
      {Array.from(paths, ([colour, parts]) => {
        const [state, depth] = colour.split(' ');
        return (
          <path
            key={colour}
            d={parts.join('')}
            data-state={state}
            class={depth === 'non-finite' ? depth : undefined}
            style={{ '--depth': Number(depth) || 0 }}
          />
        );
      })}
    </g>
  );
}

function Marks({ grid, first }: { grid: HeatGrid; first?: GraphSummary }): JSX.Element {
  const roomy = Math.min(grid.rank.pitch, grid.step.pitch) >= ROOM_FOR_MARK;
  const figures = grid.rank.pitch >= ROOM_FOR_FIGURE.width && grid.step.pitch >= ROOM_FOR_FIGURE.height;
  const causes = grid.cells.filter(({ graph }) => graph && graph.verdict !== 'pass');
  const few = roomy || causes.length <= MOST_MARKS ? causes : causes.filter(({ graph }) => graph === first);
  return (
    <g class="marks">
      {(figures ? grid.cells : few).map((cell) => {
        const { graph } = cell;
        const { x, y, width, height } = grid.box(cell);
        const figure = figures ? errorText(graph) : '';
        const middle = x + width / 2 - figure.length * 3.6;
        return (
          graph && (
            <g transform={`translate(${middle} ${y + height / 2})`} data-cell={`${graph.step}/${graph.rank}`}>
              <circle r={figures ? 9 : 7} />
              <g transform={figures ? undefined : 'scale(0.8)'}>
                <StateShape state={stateOf(graph)} x={-8} y={-8} />
              </g>
              {figure && <text x={13}>{figure}</text>}
            </g>
          )
        );
      })}
    </g>
  );
}

function Axes({ grid }: { grid: HeatGrid }): JSX.Element {
  const rank = (value: number) => (grid.rank.pitch >= 64 ? `${t().rank} ${value}` : value);
  return (
    <g class="axes">
      {grid.rank.ticks(34).map(({ at, value }) => (
        <text class="across" x={at} y={-9}>
          {rank(value)}
        </text>
      ))}
      {grid.rank.pitch < 64 && (
        <text x={-14} y={-9}>
          {t().rank}
        </text>
      )}
      {grid.step.ticks(14).map(({ at, value }, tick) => (
        <text x={-8} y={at}>
          {tick === 0 && value < 100 ? `${t().step} ${value}` : value}
        </text>
      ))}
    </g>
  );
}

/** Floats above the page, since a pane would cut it off. */
export function HeatTip(): JSX.Element | null {
  if (!hovered.value) return null;
  const { grid, cell, x, y } = hovered.value;
  const { graph } = cell;
  const [steps = '', ranks = ''] = [grid.step.range(cell.row), grid.rank.range(cell.column)].map((range) =>
    [...new Set(range)].join('–'),
  );
  const block = (steps + ranks).includes('–');
  return (
    <p class="heat-tip" role="tooltip" style={{ left: x, top: y, translate: `${(-100 * x) / innerWidth}%` }}>
      {graph && <StateIcon state={stateOf(graph)} label="" />}
      {graph ? `${t().place(graph.step, graph.rank)} · ${t().state[stateOf(graph)]}` : t().job.noGraph}
      <b>{errorText(graph)}</b>
      {graph && graph.suspects > 0 && <span>{t().job.suspects(graph.suspects)}</span>}
      {graph && block && <span>{t().job.worstOf(steps, ranks)}</span>}
    </p>
  );
}

interface Props {
  graphs: GraphSummary[];
  room: Size;
  shape: keyof typeof SHAPES;
}

export function HeatMap({ graphs, room, shape }: Props): JSX.Element {
  const { left, top, largestCell } = SHAPES[shape];
  const { width, height } = room;
  const first = firstGraph.value;
  const grid = useMemo(
    () => new HeatGrid(graphs, { width: width - left, height: height - top }, largestCell, first),
    [graphs, width, height, left, top, largestCell, first],
  );
  const cells = useMemo(() => <Cells grid={grid} />, [grid]);
  const marks = useMemo(() => <Marks grid={grid} first={first} />, [grid, first]);
  const brush = useSignal<[Cell, Cell] | null>(null);
  useEffect(() => () => (hovered.value = null), [grid]);

  function cellUnder(map: Element, { clientX, clientY }: PointerEvent): Cell {
    const box = map.getBoundingClientRect();
    return grid.cellAt(clientX - box.left - left, clientY - box.top - top);
  }

  function zoomOn([from, to]: [Cell, Cell]): void {
    zoomJob(
      grid.step.range(Math.min(from.row, to.row), Math.max(from.row, to.row)),
      grid.rank.range(Math.min(from.column, to.column), Math.max(from.column, to.column)),
    );
  }

  function onPointerDown(event: JSX.TargetedPointerEvent<SVGSVGElement>): void {
    const map = event.currentTarget;
    const start = cellUnder(map, event);
    drag(
      event,
      (move) => {
        const far = Math.hypot(move.clientX - event.clientX, move.clientY - event.clientY) > BRUSH_PIXELS;
        const now = cellUnder(map, move);
        brush.value = shape === 'full' && far && now !== start ? [start, now] : null;
      },
      () => {
        if (brush.value) zoomOn(brush.value);
        else if (start.graph) goToPlace(start.graph);
        brush.value = hovered.value = null;
      },
    );
  }

  function onPointerMove(event: JSX.TargetedPointerEvent<SVGSVGElement>): void {
    const cell = cellUnder(event.currentTarget, event);
    hovered.value = brush.value ? null : { grid, cell, x: event.clientX, y: event.clientY };
  }

  const current = graphSummary.value && grid.cellOf(graphSummary.value);
  const pointed = hovered.value?.grid === grid ? hovered.value : null;
  return (
    <svg
      class={`heat-map ${shape}`}
      role="img"
      aria-label={t().job.heatMap}
      width={left + grid.size.width}
      height={top + grid.size.height}
      onPointerDown={onPointerDown}
      onPointerMove={onPointerMove}
      onPointerLeave={() => (hovered.value = null)}
      onDblClick={() => showMode(shape === 'full' ? 'tree' : 'job')}
    >
      <g transform={`translate(${left} ${top})`}>
        {shape === 'full' && <Axes grid={grid} />}
        {cells}
        {pointed && <rect class="hover" {...grid.box(pointed.cell)} />}
        {current && <rect class="current" {...grid.box(current)} />}
        {marks}
        {brush.value && <rect class="brush" {...grid.box(...brush.value)} />}
      </g>
    </svg>
  );
}
