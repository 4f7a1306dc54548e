// The page's words in the chosen language.
import { SourceError } from '../data/source';
import { language } from '../state/preferences';
import { type Messages, en } from './en';
import { zh } from './zh';

export function t(): Messages {
  return language.value === 'zh' ? zh : en;
}

export function describeError(error: unknown): string {
  if (error instanceof SourceError && error.failure !== 'refused') return t().failure[error.failure];
  return error instanceof Error ? t().message(error.message) : String(error);
}
