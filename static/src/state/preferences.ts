// What belongs to the person rather than to a link, kept in the browser.
import { type Signal, effect, signal } from '@preact/signals';

export type Theme = 'light' | 'dark';
export type Language = 'en' | 'zh';

/** Browsers may deny storage, above all to a file opened from disk. The page then forgets on reload. */
function withStorage<Answer>(access: (storage: Storage) => Answer): Answer | null {
  try {
    return access(localStorage);
  } catch {
    return null;
  }
}

function stored<Value>(name: string, parse: (text: string | null) => Value): Signal<Value> {
  const key = `precigraph.${name}`;
  const value = signal(parse(withStorage((storage) => storage.getItem(key))));
  // A default is not stored, so that it goes on following the system.
  let saved = value.peek();
  effect(() => {
    if (value.value === saved) return;
    saved = value.value;
    withStorage((storage) => storage.setItem(key, String(saved)));
  });
  return value;
}

function size(name: string, fallback: number): Signal<number> {
  return stored(name, (text) => Number(text) || fallback);
}

export const token = stored('token', (text) => text ?? '');

export const theme = stored<Theme>('theme', (text) =>
  (text ? text === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches) ? 'dark' : 'light',
);

export const language = stored<Language>('language', (text) =>
  (text ?? navigator.language).startsWith('zh') ? 'zh' : 'en',
);

export const chartShown = stored('chart', (text) => text !== 'false');

/** Shares of the space that a splitter divides. */
export const sidebarShare = size('sidebar', innerWidth < 1600 ? 0.245 : 0.2);
export const explorerShare = {
  tree: size('tree', innerHeight < 900 ? 0.62 : 0.66),
  graph: size('graph', 0.72),
  job: size('job', 0.58),
};
export const targetPaneShare = size('target-pane', 0.5);

export function toggleTheme(): void {
  theme.value = theme.value === 'dark' ? 'light' : 'dark';
}

export function toggleLanguage(): void {
  language.value = language.value === 'zh' ? 'en' : 'zh';
}
