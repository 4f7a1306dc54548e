// What the home page lists, and the ways to and from it.
import { computed, signal } from '@preact/signals';
import { session } from './session';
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

export function focusFind(): void {
  document.getElementById('find')?.focus();
}

export function moveInList(by: 1 | -1): void {
  const links = [...document.querySelectorAll<HTMLElement>('.jobs tbody th a')];
  links[links.findIndex((link) => link.closest('tr')?.contains(document.activeElement)) + by]?.focus();
}

export const mayWrite = computed(
  () => session.value.phase === 'home' && session.value.server.role !== 'reader',
);
