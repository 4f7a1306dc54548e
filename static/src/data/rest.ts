// Reads a comparison from the REST API.
import { type Editor, type GraphSource, type ResultSource, SourceError } from './source';
import type { Comparison, Edits, Page, Place, Problem, Summary } from './types';

const REMEMBERED_ANSWERS = 400;

function queryString(query: object): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    const text = value === undefined || value === false ? '' : String(value);
    if (text) parameters.set(name, text);
  }
  const text = parameters.toString();
  return text && `?${text}`;
}

export class Client {
  constructor(
    private readonly token: string,
    private readonly onUnauthorized: () => void,
  ) {}

  async send(path: string, method = 'GET', body?: BodyInit): Promise<Response> {
    const headers = new Headers({ Authorization: `Bearer ${this.token}` });
    if (body) headers.set('Content-Type', 'application/json');
    // A relative address also works behind a proxy that adds a prefix.
    const response = await fetch(`api/v1/${path}`, { method, headers, body }).catch(() => {
      throw new SourceError('unreachable');
    });
    if (response.ok) return response;
    if (response.status === 401) {
      this.onUnauthorized();
      throw new SourceError('unauthorized');
    }
    const problem = (await response.json().catch(() => null)) as Problem | null;
    throw new SourceError('refused', problem?.detail ?? `HTTP ${response.status}`);
  }

  async json<Answer>(path: string, method?: string, body?: BodyInit): Promise<Answer> {
    return (await this.send(path, method, body)).json() as Promise<Answer>;
  }

  /** The comparison with this id, or without one the first that the server lists. */
  async comparison(id: string): Promise<Comparison | undefined> {
    if (id) return this.json<Comparison>(comparisonPath(id));
    return (await this.json<Page<Comparison>>('comparisons?limit=1')).items[0];
  }
}

function comparisonPath(id: string): string {
  return `comparisons/${encodeURIComponent(id)}`;
}

function restEditor(client: Client, base: string): Editor {
  return {
    list: () => client.json<Edits>(`${base}/edits`),
    apply: (edit) => client.json<Edits>(`${base}/edits`, 'POST', JSON.stringify(edit)),
    undo: () => client.json<Edits>(`${base}/edits/last`, 'DELETE'),
    exportConfig: async () => (await client.send(`${base}/vis.config`)).blob(),
    importConfig: (file) => client.json<Edits>(`${base}/vis.config`, 'POST', file),
  };
}

export function restSource(client: Client, id: string, summary: Summary): ResultSource {
  const answers = new Map<string, Promise<unknown>>();

  function get<Answer>(route: string, query: object = {}): Promise<Answer> {
    const path = route + queryString(query);
    const answer = answers.get(path) ?? client.json(path);
    answer.catch(() => answers.delete(path));
    // A Map keeps insertion order, so the first key is the one used longest ago.
    answers.delete(path);
    answers.set(path, answer);
    const [oldest] = answers.keys();
    if (oldest && answers.size > REMEMBERED_ANSWERS) answers.delete(oldest);
    return answer as Promise<Answer>;
  }

  function graph(place: Place): GraphSource {
    const base = `${comparisonPath(id)}/graphs/${place.step}/${place.rank}`;
    return {
      place,
      editor: summary.kind === 'compare' ? restEditor(client, base) : null,
      excerpt: null,
      omittedBelow: () => 0,
      children: (parent, filter, range) => get(`${base}/children`, { ...parent, ...filter, ...range }),
      childrenTowards: ({ side, node }, filter, limit) =>
        get(`${base}/children/towards`, { side, node, ...filter, limit }),
      node: ({ side, node }, filter, slotOffset) =>
        get(`${base}/node`, { side, node, ...filter, slot_offset: slotOffset }),
      flow: (parent, query) => get(`${base}/flow`, { ...parent, ...query }),
      flowsTowards: (ref, query) => get(`${base}/flow/towards`, { ...ref, ...query }),
      search: (query, range) => get(`${base}/search`, { ...query, ...range }),
      ops: () => get(`${base}/ops`),
      sift: (filter) => get(`${base}/sifting`, filter),
      chart: (query) => get(`${base}/chart`, query),
      pictures: (query) => get(`${base}/pictures`, query),
      trend: (query, range) => get(`${base}/trend`, { ...query, ...range }),
      trace: (node, range) => get(`${base}/trace`, { node, ...range }),
    };
  }

  return {
    id,
    summary,
    graph,
    search: (query, range) => get(`${comparisonPath(id)}/search`, { ...query, ...range }),
    redump: (query) => get(`${comparisonPath(id)}/redump`, query),
    revised: (next) => restSource(client, id, next),
  };
}
