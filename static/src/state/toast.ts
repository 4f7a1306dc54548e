// A short message on how an action went.
import { signal } from '@preact/signals';
import { describeError, t } from '../i18n';

export const toast = signal<{ text: string; failed: boolean } | null>(null);
let timer: number | undefined;

export function say(text: string, failed = false): void {
  toast.value = { text, failed };
  clearTimeout(timer);
  timer = setTimeout(() => (toast.value = null), failed ? 8000 : 2200);
}

export function complain(error: unknown): void {
  say(describeError(error), true);
}

/** navigator.clipboard does not exist over plain HTTP, which is how a cluster is reached; this works everywhere. */
export function copyText(text: string): void {
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', fill);
  const copied = document.execCommand('copy');
  document.removeEventListener('copy', fill);
  say(copied ? t().copied : t().copyFailed, !copied);
}
