// The form that starts a comparison from server folders, uploads or a baseline.
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Client } from '../../data/rest';
import { type Job, type ServerFacts, type Source, upload } from '../../data/service';
import type { Page } from '../../data/types';
import { describeError } from '../../i18n';
import { words } from '../../i18n/home';
import { formatBytes } from '../../model/format';
import { chosenLabel, formShown, linkTo } from '../../state/home';
import { token } from '../../state/preferences';
import { useResource } from '../../state/resource';
import { Select, Switch, showModal } from '../controls';

type Kind = 'folder' | 'upload' | 'baseline' | 'none';
type Side = 'target' | 'golden' | 'result';
const LABELS = ['project', 'branch', 'commit'];

interface Props {
  client: Client;
  server: ServerFacts;
}

/** From the command line's spelling: `--match exact --complete-stack`. The server names what it does not know. */
function parseOptions(typed: string): Record<string, string | string[]> {
  const options = new Map<string, string[]>();
  for (const option of typed.trim().split(/(?:^|\s+)--/)) {
    const [, name = '', value = 'true'] = /^([^\s=]*)(?:[\s=]+(.+))?/.exec(option) ?? [];
    if (option) options.set(name, [...(options.get(name) ?? []), value.replace(/^(['"])(.*)\1$/, '$2')]);
  }
  return Object.fromEntries(
    [...options].map(([name, values]) => [name, values.length > 1 ? values : values.join()]),
  );
}

function FolderField({ side, client }: { side: Side; client: Client }): JSX.Element {
  const parent = useSignal('');
  const folders = useResource(async () => {
    const path = parent.value;
    const { items } = await client.json<Page<string>>(`folders?path=${encodeURIComponent(path)}`);
    return items.map((name) => path + name);
  });
  return (
    <>
      <input
        name={`${side}.path`}
        type="text"
        list={`${side}-folders`}
        required
        autofocus={side !== 'golden'}
        autocomplete="off"
        aria-label={words()[side]}
        placeholder={words().folderHint}
        onInput={(event) => (parent.value = event.currentTarget.value.replace(/[^/]*$/, ''))}
      />
      <datalist id={`${side}-folders`}>
        {folders.value?.map((path) => (
          <option key={path} value={path} />
        ))}
      </datalist>
    </>
  );
}

function SourceField({ side, client, server }: Props & { side: Side }): JSX.Element {
  const [kind, setKind] = useState<Kind>(server.has_root ? 'folder' : 'upload');
  const baselines = useResource(() =>
    side === 'golden' ? client.json<Page<{ name: string }>>('baselines') : null,
  );
  const offered = {
    folder: server.has_root,
    upload: true,
    baseline: baselines.value?.total,
    none: side === 'golden',
  };
  const kinds = (Object.keys(offered) as Kind[]).filter((each) => offered[each]);
  return (
    <fieldset class="home-row">
      <legend>{words()[side]}</legend>
      <Select
        label={words().from}
        value={kind}
        options={kinds.map((each) => [each, words().kind[each]] as const)}
        onChange={setKind}
      />
      {kind === 'folder' && <FolderField side={side} client={client} />}
      {kind === 'upload' && (
        <>
          <input name={`${side}.file`} type="file" required aria-label={words()[side]} />
          <small>{words().archiveHint}</small>
        </>
      )}
      {kind === 'baseline' && (
        <select name={`${side}.baseline`} aria-label={words()[side]}>
          {baselines.value?.items.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      )}
    </fieldset>
  );
}

export function NewComparison({ client, server }: Props): JSX.Element {
  const [isResult, setIsResult] = useState(false);
  const [sending, setSending] = useState<{ name: string; share: number }>();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>();
  const closed = useRef(new AbortController()).current;
  const sides: Side[] = isResult ? ['result'] : ['target', 'golden'];
  const close = () => (formShown.value = false);
  useEffect(() => () => closed.abort(), [closed]);

  async function sourceOf(form: FormData, side: Side): Promise<Source | undefined> {
    const [file, path, baseline] = ['file', 'path', 'baseline'].map((field) => form.get(`${side}.${field}`));
    if (typeof path === 'string') return { path: path.trim() };
    if (typeof baseline === 'string') return { baseline };
    if (!(file instanceof File)) return undefined;
    if (file.size > server.largest_upload)
      throw new Error(words().tooLarge(file.name, formatBytes(server.largest_upload)));
    return upload(token.value, file, (share) => setSending({ name: file.name, share }), closed.signal);
  }

  async function start(form: FormData): Promise<void> {
    const labels = LABELS.map((name) => [name, String(form.get(name)).trim()]).filter(([, value]) => value);
    const order: Record<string, unknown> = { labels: Object.fromEntries(labels) };
    if (form.has('options')) order.options = parseOptions(String(form.get('options')));
    for (const side of sides) order[side] = await sourceOf(form, side);
    const { id } = await client.json<Job>('comparisons', 'POST', JSON.stringify(order));
    close();
    location.hash = linkTo(id);
  }

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    setBusy(true);
    setError(undefined);
    start(new FormData(event.currentTarget)).catch((failure: unknown) => {
      setError(failure);
      setSending(undefined);
      setBusy(false);
    });
  }

  return (
    <dialog class="sheet new-comparison" ref={showModal} aria-label={words().create} onClose={close}>
      <form onSubmit={submit}>
        <h2>{words().create}</h2>
        {sides.map((side) => (
          <SourceField key={side} side={side} client={client} server={server} />
        ))}
        <Switch label={words().isResult} on={isResult} onChange={setIsResult} />
        <fieldset class="home-row">
          <legend>{words().labels}</legend>
          {LABELS.map((name) => (
            <input
              key={name}
              name={name}
              type="text"
              aria-label={name}
              placeholder={name}
              defaultValue={chosenLabel(name)}
            />
          ))}
        </fieldset>
        {!isResult && (
          <fieldset class="home-row">
            <legend>{words().options}</legend>
            <input
              name="options"
              type="text"
              aria-label={words().options}
              placeholder="--min-coverage 80% --policy policies/llama.yaml"
            />
          </fieldset>
        )}
        {error !== undefined && <p role="alert">{describeError(error)}</p>}
        <div class="home-row">
          {sending && (
            <label class="home-row">
              <progress value={sending.share} />
              {(sending.share < 1 ? words().uploading : words().unpacking)(sending.name)}
            </label>
          )}
          <span class="spring" />
          <button type="button" class="button" onClick={close}>
            {words().cancel}
          </button>
          <button class="button primary" disabled={busy}>
            {words().start}
          </button>
        </div>
      </form>
    </dialog>
  );
}
