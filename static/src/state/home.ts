// What the home page lists, and the ways to and from it.
import { signal } from '@preact/signals';
import { type ViewChange, navigate, view } from './view';

export const PAGE_SIZE = 25;
export const formShown = signal(false);
/** Goes up whenever the list should be asked for again. */
export const revision = signal(0);

export function reload(): void {
  revision.value++;
}

/** The API's filters, as the address has them. */
export function filterQuery(withOutcome: boolean): URLSearchParams {
  const query = new URLSearchParams(view.label.value.map((label) => ['label', label]));
  query.set('q', view.find.value);
  const outcome = withOutcome ? view.outcome.value : '';
  if (outcome === 'unfinished') query.set('state', 'queued,running');
  else query.set(outcome === 'failed' ? 'state' : 'verdict', outcome);
  return query;
}

export function filter(change: ViewChange): void {
  navigate({ ...change, skip: undefined });
}

export function chosenLabel(name: string): string {
  return view.label.value.find((label) => label.startsWith(`${name}=`))?.slice(name.length + 1) ?? '';
}

export function chooseLabel(name: string, value: string): void {
  const others = view.label.value.filter((label) => !label.startsWith(`${name}=`));
  filter({ label: value ? [...others, `${name}=${value}`] : others });
}

export function linkTo(id: string): string {
  return `#comparison=${encodeURIComponent(id)}`;
}

const FIELDS = 'input, select, textarea';

export function handleHomeKey(event: KeyboardEvent, mayWrite: boolean): void {
  if (event.ctrlKey || event.metaKey || event.altKey || formShown.value) return;
  if (event.target instanceof Element && event.target.matches(FIELDS)) return;
  const links = [...document.querySelectorAll<HTMLElement>('.jobs tbody th a')];
  const at = links.findIndex((link) => link.closest('tr')?.contains(document.activeElement));
  if (event.key === '/') document.getElementById('find')?.focus();
  else if (event.key === 'n' && mayWrite) formShown.value = true;
  else if (event.key === 'j' || event.key === 'ArrowDown') links[at + 1]?.focus();
  else if (event.key === 'k' || event.key === 'ArrowUp') links[at - 1]?.focus();
  else return;
  event.preventDefault();
}
