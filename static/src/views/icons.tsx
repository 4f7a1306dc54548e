// Icons on a 16 by 16 grid. Each state has a shape of its own, so colour is never the only sign.
import type { JSX } from 'preact';
import type { State } from '../data/types';
import { t } from '../i18n';

const RING = 'M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11';

const PATHS = {
  right: 'M6 4l4 4-4 4',
  down: 'M4 6l4 4 4-4',
  up: 'M4 10l4-4 4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  plus: 'M8 3.5v9M3.5 8h9',
  minus: 'M3.5 8h9',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.4 10.4L14 14',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1',
  link: 'M6.5 9.5l3-3M7 4.5l1-1a3.1 3.1 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.1 3.1 0 0 1 3.5 8l1-1',
  light:
    'M8 5.3a2.7 2.7 0 1 0 0 5.4a2.7 2.7 0 0 0 0-5.4M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7',
  dark: 'M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.7 4.7 0 0 0 7 7',
  help: 'M8 1.7a6.3 6.3 0 1 0 0 12.6a6.3 6.3 0 0 0 0-12.6M6.2 6.4a1.8 1.8 0 1 1 2.6 1.6c-.5.3-.8.6-.8 1.1M8 11.2v.1',
  tree: 'M2.5 3.5h11M5.5 8h8M5.5 12.5h8M2.5 6v6.5',
  graph: 'M5.5 2h5v3.5h-5zM1.5 10.5h5V14h-5zM9.5 10.5h5V14h-5zM8 5.5V8M4 10.5V8h8v2.5',
  job: 'M2.5 2.5h11v11h-11zM2.5 8h11M6.2 2.5v11M9.8 2.5v11',
  chart: 'M2 12h5V5h7',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  centre: 'M8 4.5a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7M8 1.5v3M8 11.5v3M1.5 8h3M11.5 8h3',
  fold: 'M5 2.5l3 3 3-3M5 13.5l3-3 3 3M3 8h10',
  trace: 'M6 2.5l-3.5 3.5L6 9.5M2.5 6H10a3.5 3.5 0 0 1 0 7H7',
  pair: 'M2.5 5.5h11l-2.5-2.5M13.5 10.5h-11L5 13',
  from: 'M13 8H3M6.5 4.5L3 8l3.5 3.5',
  to: 'M3 8h10M9.5 4.5L13 8l-3.5 3.5',
  filter: 'M2.5 3.5h11L9.5 8.5v4l-3 1.5V8.5z',
  redump: 'M8 2.5v7M5 6.5l3 3 3-3M2.5 10.5v3h11v-3',
  logo: 'M1.5 12h5V4h8M6.5 12h2M11 12h1M14.4 12h.1',
  module: 'M8 2.2l5 2.6v6.4l-5 2.6-5-2.6V4.8zM3 4.8l5 2.6 5-2.6M8 7.4v6.4',
  api: 'M8 5.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5',
  collection: 'M6 3H3.5v10H6M10 3h2.5v10H10M8 6v.1M8 10v.1',
  gradients: 'M3 3.5h10L8 13z',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

const STATE_SHAPES: Record<State, { solid?: string; line: string }> = {
  error: {
    solid: 'M5.4 1.7h5.2l3.7 3.7v5.2l-3.7 3.7H5.4l-3.7-3.7V5.4z',
    line: 'M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  },
  warning: { solid: 'M8 1.8l6.6 11.8H1.4z', line: 'M8 6.2v3M8 11.4v.1' },
  inherited: { line: 'M4 3v4a2.5 2.5 0 0 0 2.5 2.5H13M10 6.5l3 3-3 3' },
  unmatched: { line: `${RING}M12 4l-8 8` },
  'not compared': { line: 'M4.5 8h7' },
  pass: { line: 'M3.8 8.4l2.8 2.8 5.6-6.2' },
};

/** For use inside an SVG. */
export function StateShape({ state, x = 0, y = 0 }: { state: State; x?: number; y?: number }): JSX.Element {
  const { solid, line } = STATE_SHAPES[state];
  return (
    <g class="state-shape" data-state={state} transform={x || y ? `translate(${x} ${y})` : undefined}>
      {solid && <path class="solid" d={solid} />}
      <path d={line} />
    </g>
  );
}

export function StateIcon({
  state,
  label = t().state[state],
}: {
  state: State;
  label?: string;
}): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" role="img" aria-hidden={!label}>
      {label && <title>{label}</title>}
      <StateShape state={state} />
    </svg>
  );
}
