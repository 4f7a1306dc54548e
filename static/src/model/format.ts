// Numbers and names as the page shows them.
import type { Figure, NodeBrief, State } from '../data/types';

export function numberOf(figure: Figure): number {
  return typeof figure === 'number' ? figure : { nan: NaN, inf: Infinity, '-inf': -Infinity }[figure];
}

export function exponential(value: number, decimals: number): string {
  return value.toExponential(decimals).replace('e+', 'e');
}

/** A relative error: 5.0%, 2.1e-7, 0. */
export function formatError(figure: Figure): string {
  const value = numberOf(figure);
  if (!Number.isFinite(value)) return 'NaN/Inf';
  if (value === 0) return '0';
  if (value < 0.001 || value >= 100) return exponential(value, 1);
  return `${value >= 0.995 ? Math.round(value * 100) : (value * 100).toPrecision(2)}%`;
}

/** An error's place between 1e-8 and 1 on a log scale, from 0 to 1. */
export function errorShare(figure: Figure): number {
  const value = numberOf(figure);
  return Number.isFinite(value) ? Math.min(1, Math.max(0, 1 + Math.log10(value) / 8)) : 1;
}

export function formatCount(count: number): string {
  return count.toLocaleString('en');
}

export function formatDuration(microseconds: number): string {
  const [value, unit] = microseconds < 999.5 ? [microseconds, 'µs'] : [microseconds / 1000, 'ms'];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.max(1, Math.floor(Math.log10(bytes) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${'kMGT'.charAt(power - 1)}B`;
}

/** Rounds down, so that only everything is 100%. */
export function formatShare(share: number): string {
  return `${Math.floor(share * 1000) / 10}%`;
}

/** A statistic as Python printed it, cut to `digits` significant ones. Integers and words stay as they are. */
export function formatStatistic(text: string, digits: number): string {
  const value = Number(text);
  if (!/[.e]/.test(text) || !Number.isFinite(value)) return text.trim();
  if (value === 0) return '0';
  const magnitude = Math.abs(value);
  return magnitude < 1e-3 || magnitude >= 10 ** digits
    ? exponential(value, Math.max(1, digits - 3))
    : value.toPrecision(digits);
}

/** torch.float32 is float32, and <class int> is int. */
export function formatFigure(figure: Figure, digits: number): string {
  return formatStatistic(String(figure), digits);
}

export function shortType(text: string): string {
  return text.replace(/^<class '?(.*?)'?>$/, '$1').replace(/^(torch|mindspore|numpy)\./, '');
}

export function lastSegments(path: string, count: number): string {
  return path.split('/').filter(Boolean).slice(-count).join('/') || path;
}

/** Whether the node's values differ by more than noise. */
export function isOff(state: State): boolean {
  return state === 'error' || state === 'warning' || state === 'inherited';
}

/** The state inside a module, where that is worse than its own. */
export function worseInside({ state, worst }: { state: State; worst: State }): State | null {
  return worst !== state && isOff(worst) ? worst : null;
}

export interface NameParts {
  before: string;
  main: string;
  after: string;
}

/** A name split so that its telling part can stand out. A module's path is cut to what it adds to its parent's. */
export function nameParts({ name, kind, op, path, call, kernel }: NodeBrief, parentPath = ''): NameParts {
  if (kernel) return { before: '', main: kernel.label, after: call ? `.${call}` : '' };
  if (name.endsWith('/')) return { before: '', main: path || op, after: path && `-${op}` };
  const pathAt = path ? name.indexOf(`.${path}.`) : -1;
  if (pathAt >= 0 && kind !== 'api') {
    const above = path === parentPath ? path.slice(0, path.lastIndexOf('.') + 1) : `${parentPath}.`;
    const main = path.startsWith(above) ? path.slice(above.length) : path;
    return { before: '', main, after: name.slice(pathAt + path.length + 1) };
  }
  const opAt = op ? name.indexOf(`.${op}.`) + 1 : 0;
  if (opAt === 0) return { before: '', main: name, after: '' };
  return { before: name.slice(0, opAt), main: op, after: name.slice(opAt + op.length) };
}

export interface Frame {
  file: string;
  line: string;
  scope: string;
  code: string;
}

/** "File a.py, line 3, in f, \n code". Anything else is kept whole as `code`. */
export function parseFrame(text: string): Frame {
  const parts = /^File (.*?), line (\d+), in (.*?),\s+([^]*)$/.exec(text);
  const [, file = '', line = '', scope = '', code = text] = parts ?? [];
  return { file, line, scope, code: code.trim() };
}
