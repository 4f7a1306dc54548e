// Everything that says what is on screen. Each field is a signal, and all of them live in the URL's fragment.
import { type Signal, batch, effect, signal } from '@preact/signals';
import { SIDES } from '../data/address';
import type { Direction, Overflow, Side, State, TaskClass } from '../data/types';

export const STATES: readonly State[] = [
  'error',
  'warning',
  'inherited',
  'unmatched',
  'not compared',
  'pass',
];
export const OVERFLOWS: readonly Overflow[] = ['critical', 'high', 'medium'];
export const DIRECTIONS: readonly Direction[] = ['forward', 'backward'];
export const TASK_CLASSES: readonly TaskClass[] = ['ai-core', 'ai-cpu', 'communication', 'other', 'unknown'];
export const MEASURES = ['error', 'Norm', 'Max', 'Min', 'Mean'] as const;
export const PANELS = ['suspects', 'search', 'trace', 'matching'] as const;

interface Field<Value> extends Signal<Value> {
  /** Takes the parameter's values from a URL. Whatever is not understood gives the default. */
  read(texts: string[]): void;
  /** Nothing for the default. */
  write(): string[];
}

function field<Value>(parse: (texts: string[]) => Value, print: (value: Value) => string[]): Field<Value> {
  const value = signal(parse([]));
  return Object.assign(value, {
    read(texts: string[]) {
      if (JSON.stringify(texts) !== JSON.stringify(print(value.peek()))) value.value = parse(texts);
    },
    write: () => print(value.value),
  });
}

const text = () =>
  field(
    ([first = '']) => first,
    (value) => (value ? [value] : []),
  );

const flag = () =>
  field(
    ([first]) => first === '1',
    (value) => (value ? ['1'] : []),
  );

const count = () =>
  field(
    ([first = '']) => (/^\d{1,10}$/.test(first) ? Number(first) : undefined),
    (value) => (value === undefined ? [] : [String(value)]),
  );

const texts = () =>
  field<readonly string[]>(
    (all) => all,
    (value) => [...value],
  );

/** The first choice is the default. */
const oneOf = <Choice extends string>(...choices: readonly [Choice, ...Choice[]]) =>
  field(
    ([first]) => choices.find((choice) => choice === first) ?? choices[0],
    (value) => (value === choices[0] ? [] : [value]),
  );

const someOf = <Choice extends string>(choices: readonly Choice[]) =>
  field(
    (all) => choices.filter((choice) => all.includes(choice)),
    (value) => value,
  );

/** The names are the URL's parameters, so links that people have kept depend on them. */
export const view = {
  comparison: text(),
  /** The home page's filters and page. */
  label: texts(),
  find: text(),
  outcome: oneOf('', 'pass', 'warning', 'error', 'failed', 'unfinished'),
  skip: count(),
  step: count(),
  rank: count(),
  micro: count(),
  node: text(),
  side: oneOf(...SIDES),
  mode: oneOf('tree', 'graph', 'job'),
  differences: flag(),
  opType: text(),
  opName: text(),
  taskClass: oneOf<TaskClass | ''>('', ...TASK_CLASSES),
  panel: oneOf(...PANELS),
  tab: oneOf('slots', 'stack', 'trend', 'merge'),
  fullStack: flag(),
  q: text(),
  regex: flag(),
  state: someOf(STATES),
  overflow: someOf(OVERFLOWS),
  op: text(),
  direction: oneOf<Direction | ''>('', ...DIRECTIONS),
  only: oneOf<Side | ''>('', ...SIDES),
  everywhere: flag(),
  hit: count(),
  trace: text(),
  /** Where the traced node is, by default in the current graph. */
  traceStep: count(),
  traceRank: count(),
  pickTarget: text(),
  pickGolden: text(),
  descendants: flag(),
  from: count(),
  to: count(),
  /** "FIRST-LAST": the part of the job that the heat map shows. */
  steps: text(),
  ranks: text(),
  /** What the trends plot. */
  slot: text(),
  measure: oneOf(...MEASURES),
  /** The graph's panes open and move on their own. */
  apart: flag(),
  targetCamera: text(),
  goldenCamera: text(),
  /** "OFFSET@KEY" for each module of the graph whose page was turned. */
  page: texts(),
  /** Keys of the rows that stay open. Those above the selection are open anyway. */
  open: texts(),
};

type View = typeof view;
export type ViewChange = { [Name in keyof View]?: View[Name]['value'] };

export function changeView(change: ViewChange): void {
  batch(() => {
    for (const [name, value] of Object.entries(change)) {
      (view[name as keyof View] as Signal<unknown>).value = value;
    }
  });
}

function fragment(): string {
  const pairs = Object.entries(view).flatMap(([name, value]) => value.write().map((text) => [name, text]));
  return `#${new URLSearchParams(pairs).toString()}`;
}

export function linkToView(): string {
  return new URL(fragment(), location.href).href;
}

/** Changing the address keeps the browser busy, so the page is drawn first. */
const ADDRESS_DELAY_MS = 100;
/** Browsers ignore a page that rewrites its address more often than this. */
const ADDRESS_INTERVAL_MS = 350;
let addressTimer: number | undefined;
let addressWritten = 0;
/** The view that a jump has left, until the jump has its own entry in the history. */
let left: string | undefined;

function putInHistory(how: 'pushState' | 'replaceState', address: string): void {
  if (location.href === new URL(address, location.href).href) return;
  history[how](null, '', address);
  addressWritten = performance.now();
}

function writeAddress(): void {
  clearTimeout(addressTimer);
  addressTimer = undefined;
  if (left !== undefined) putInHistory('replaceState', left);
  putInHistory(left === undefined ? 'replaceState' : 'pushState', fragment());
  left = undefined;
  document.title = view.node.value ? `${view.node.value} · precigraph` : 'precigraph';
}

function writeAddressSoon(): void {
  const wait = left !== undefined ? 0 : addressWritten + ADDRESS_INTERVAL_MS - performance.now();
  addressTimer ??= setTimeout(writeAddress, Math.max(ADDRESS_DELAY_MS, wait));
}

/** Changes the view in a way that the browser's Back undoes. */
export function navigate(change: ViewChange): void {
  if (left !== undefined) writeAddress();
  left = fragment();
  clearTimeout(addressTimer);
  addressTimer = undefined;
  writeAddressSoon();
  changeView(change);
}

/** Keeps the view and the URL in step. `onAddress` hears of each new address, with the token if it held one. */
export function followAddress(onAddress: (token: string | null) => void): void {
  function read(): void {
    const parameters = new URLSearchParams(location.hash.slice(1));
    left = undefined;
    batch(() => {
      for (const [name, value] of Object.entries(view)) value.read(parameters.getAll(name));
      onAddress(parameters.get('token'));
    });
    writeAddress();
  }
  read();
  addEventListener('popstate', read);
  effect(() => {
    fragment();
    writeAddressSoon();
  });
}
