// Every key, in one table that both the keyboard and the help sheet read.
import { signal } from '@preact/signals';
import type { Messages } from '../i18n/en';
import { moveCameras } from './camera';
import { resetChart, zoomChartOnSelection } from './chart';
import { focusFind, formShown, mayWrite, moveInList } from './home';
import { moveInJob } from './job';
import { matchPicks, pickSelected, undoEdit, unmatchSelected } from './matching';
import { showSelectedPictures } from './pictures';
import { chartShown, toggleLanguage, toggleTheme } from './preferences';
import { stepHit } from './search';
import { FRESH_CAMERAS, goToPartner, goToPlace, goUpstream, stepSuspect } from './selection';
import { graph, graphSummary, isJob, session, summary } from './session';
import { complain, copyText } from './toast';
import { goToFirstPeer, traceBack } from './trace';
import { closeOrLeave, closeOthers, moveSelection, openOrEnter, toggleSelected } from './tree';
import { PANELS, changeView, linkToView, view } from './view';

const PAGE_LINES = 15;
const PAN_PIXELS = 90;
export const ZOOM_STEP = 1.25;

export const helpShown = signal(false);

function focusSearch(): void {
  view.panel.value = 'search';
  document.querySelector<HTMLInputElement>('#search')?.select();
}

export function showMode(mode: typeof view.mode.value): void {
  changeView({ mode, ...FRESH_CAMERAS });
}

function toggle(flag: { value: boolean }): void {
  flag.value = !flag.value;
}

function stepPlace(by: 1 | -1): void {
  const graphs = summary.value?.graphs ?? [];
  const next = graphSummary.value && graphs.at((graphs.indexOf(graphSummary.value) + by) % graphs.length);
  if (next && graphs.length > 1) goToPlace(next);
}

/** A KeyboardEvent's `key`, and what it does. */
type Binding = [key: string, run: () => unknown];

export interface KeyGroup {
  name: keyof Messages['keyGroup'];
  applies?: () => boolean;
  commands: Partial<Record<keyof Messages['command'], Binding[]>>;
}

const PAGE_COMMANDS: KeyGroup['commands'] = {
  theme: [['T', toggleTheme]],
  language: [['L', toggleLanguage]],
  help: [['?', () => toggle(helpShown)]],
};

const homeKeys = (): KeyGroup[] => [
  {
    name: 'home',
    commands: {
      comparison: [
        ['ArrowDown', () => moveInList(1)],
        ['ArrowUp', () => moveInList(-1)],
        ['j', () => moveInList(1)],
        ['k', () => moveInList(-1)],
      ],
      search: [['/', focusFind]],
      ...(mayWrite.value && { create: [['n', () => (formShown.value = true)]] }),
    },
  },
  { name: 'show', commands: PAGE_COMMANDS },
];

const RESULT_KEYS: KeyGroup[] = [
  {
    name: 'investigate',
    commands: {
      suspect: [
        [']', () => stepSuspect(1)],
        ['[', () => stepSuspect(-1)],
      ],
      trace: [['t', traceBack]],
      upstream: [['p', goUpstream]],
      partner: [['o', goToPartner]],
      pictures: [['e', showSelectedPictures]],
      search: [['/', focusSearch]],
      hit: [
        ['n', () => stepHit(1)],
        ['N', () => stepHit(-1)],
      ],
      copy: [
        ['y', () => copyText(view.node.value)],
        ['Y', () => copyText(linkToView())],
      ],
    },
  },
  {
    name: 'match',
    applies: () => Boolean(graph.value?.editor),
    commands: {
      pick: [
        ['m', pickSelected],
        ['M', matchPicks],
      ],
      unmatch: [
        ['u', () => unmatchSelected(false)],
        ['U', () => unmatchSelected(true)],
      ],
      undo: [['Ctrl+z', undoEdit]],
    },
  },
  {
    name: 'job',
    applies: () => isJob.value,
    commands: {
      job: [['h', () => showMode(view.mode.value === 'job' ? 'tree' : 'job')]],
      peer: [['q', goToFirstPeer]],
      trend: [['v', () => changeView({ tab: view.tab.value === 'trend' ? 'slots' : 'trend' })]],
    },
  },
  {
    name: 'heatMap',
    applies: () => isJob.value && view.mode.value === 'job',
    commands: {
      acrossRanks: [
        ['ArrowRight', () => moveInJob('rank', 1)],
        ['ArrowLeft', () => moveInJob('rank', -1)],
      ],
      acrossSteps: [
        ['ArrowDown', () => moveInJob('step', 1)],
        ['ArrowUp', () => moveInJob('step', -1)],
      ],
      openCell: [['Enter', () => showMode('tree')]],
    },
  },
  {
    name: 'move',
    commands: {
      down: [
        ['ArrowDown', () => moveSelection(1)],
        ['ArrowUp', () => moveSelection(-1)],
        ['j', () => moveSelection(1)],
        ['k', () => moveSelection(-1)],
      ],
      open: [
        ['ArrowRight', openOrEnter],
        ['ArrowLeft', closeOrLeave],
      ],
      toggle: [['Enter', toggleSelected]],
      page: [
        ['PageDown', () => moveSelection(PAGE_LINES)],
        ['PageUp', () => moveSelection(-PAGE_LINES)],
      ],
      ends: [
        ['Home', () => moveSelection(-Infinity)],
        ['End', () => moveSelection(Infinity)],
      ],
      closeOthers: [['x', closeOthers]],
      rank: [
        ['r', () => stepPlace(1)],
        ['R', () => stepPlace(-1)],
      ],
    },
  },
  {
    name: 'graph',
    applies: () => view.mode.value === 'graph',
    commands: {
      zoom: [
        ['w', () => moveCameras((camera) => camera.zoom(ZOOM_STEP))],
        ['s', () => moveCameras((camera) => camera.zoom(1 / ZOOM_STEP))],
      ],
      pan: [
        ['a', () => moveCameras((camera) => camera.pan(-PAN_PIXELS, 0))],
        ['d', () => moveCameras((camera) => camera.pan(PAN_PIXELS, 0))],
      ],
      panVertically: [
        ['W', () => moveCameras((camera) => camera.pan(0, -PAN_PIXELS))],
        ['S', () => moveCameras((camera) => camera.pan(0, PAN_PIXELS))],
      ],
      fit: [
        ['f', () => moveCameras((camera) => camera.fit())],
        ['.', () => moveCameras((camera) => camera.centre())],
      ],
    },
  },
  {
    name: 'show',
    commands: {
      mode: [['g', () => showMode(view.mode.value === 'tree' ? 'graph' : 'tree')]],
      differences: [['=', () => toggle(view.differences)]],
      tab: [['i', () => changeView({ tab: view.tab.value === 'slots' ? 'stack' : 'slots' })]],
      panel: PANELS.map((panel, at) => [String(at + 1), () => changeView({ panel })]),
      chart: [['c', () => toggle(chartShown)]],
      chartZoom: [
        ['z', zoomChartOnSelection],
        ['Z', resetChart],
      ],
      ...PAGE_COMMANDS,
    },
  },
];

/** Those of the screen that is shown. */
export function keyGroups(): KeyGroup[] {
  return session.value.phase === 'home' ? homeKeys() : RESULT_KEYS;
}

const FIELDS = 'input:not([type=checkbox]), select';

/** Whether the focused element has its own use for the key. */
function belongsToElement({ target, key }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (target.matches(FIELDS)) return true;
  if (target.closest('[role=menu]')) return /^(Arrow|Enter)/.test(key);
  if (target.closest('dialog')) return key !== '?';
  if (target.closest('[role=separator], .scrolls'))
    return /^(Arrow|Page|Home|End)/.test(key) && target.matches(':focus-visible');
  return key === 'Enter' && target.matches('button, summary');
}

export function handleKey(event: KeyboardEvent): void {
  if (event.defaultPrevented || event.isComposing) return;
  if (event.key === 'Escape' && event.target instanceof HTMLElement && event.target.matches(FIELDS))
    event.target.blur();
  if (belongsToElement(event)) return;
  // On many layouts a bracket is typed with AltGr, which some systems report as Ctrl and Alt.
  const typed = event.getModifierState('AltGraph');
  if (event.altKey && !typed) return;
  const pressed = (event.ctrlKey || event.metaKey) && !typed ? `Ctrl+${event.key}` : event.key;
  const binding = keyGroups()
    .filter((group) => group.applies?.() ?? true)
    .flatMap((group) => Object.values(group.commands).flat())
    .find(([key]) => key === pressed);
  if (!binding) return;
  event.preventDefault();
  Promise.resolve(binding[1]()).catch(complain);
}
