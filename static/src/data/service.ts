// The routes of `precigraph serve` that the home page uses.
import { saveFile } from './download';
import type { Client } from './rest';
import { SourceError } from './source';
import type { Figure, Problem, Verdict } from './types';

export interface ServerFacts {
  mode: 'view' | 'serve';
  role: 'reader' | 'writer' | 'admin';
  has_root: boolean;
  largest_upload: number;
  formats: string[];
}

export interface Source {
  path?: string;
  upload?: string;
  baseline?: string;
}

export interface Point {
  id: string;
  created: string;
  labels: Record<string, string>;
  verdict: Verdict | null;
  coverage: number | null;
  worst_error: Figure | null;
  suspects: number | null;
  first_suspect: string | null;
}

export interface Job extends Point {
  state: 'queued' | 'running' | 'done' | 'failed';
  request: { target?: Source; golden?: Source; result?: Source };
  progress: { done: number; total: number; tensors?: number } | null;
  error: string | null;
  cancelled: boolean;
}

export interface Label {
  name: string;
  values: string[];
}

export function isUnfinished({ state }: Job): boolean {
  return state === 'queued' || state === 'running';
}

/** Only XMLHttpRequest tells how much has been sent. */
export function upload(
  token: string,
  file: File,
  onProgress: (share: number) => void,
  signal: AbortSignal,
): Promise<Source> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open('POST', `api/v1/uploads?name=${encodeURIComponent(file.name)}`);
    request.setRequestHeader('Authorization', `Bearer ${token}`);
    request.responseType = 'json';
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = request.onabort = () => reject(new SourceError('unreachable'));
    request.onload = () => {
      const answer = request.response as Partial<Problem & { id: string }> | null;
      if (answer?.id) resolve({ upload: answer.id });
      else reject(new SourceError('refused', answer?.detail ?? `HTTP ${request.status}`));
    };
    signal.addEventListener('abort', () => request.abort());
    request.send(file);
  });
}

export async function download(client: Client, id: string, format: string): Promise<void> {
  const response = await client.send(`comparisons/${id}/exports/${format}`);
  const name = /"(.+)"/.exec(response.headers.get('Content-Disposition') ?? '')?.[1] ?? format;
  saveFile(name, await response.blob());
}
