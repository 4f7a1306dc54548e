// Asynchronous values that follow the signals they were asked with.
import { type ReadonlySignal, effect, signal } from '@preact/signals';
import { useEffect, useMemo } from 'preact/hooks';

/** While loading, `value` is still the previous answer, so that nothing flickers. */
export interface Loaded<Value> {
  value?: Value;
  error?: unknown;
  loading: boolean;
}

export interface Resource<Value> {
  readonly state: ReadonlySignal<Loaded<Value>>;
  /** The answer to the latest question; undefined if it failed or none was asked. */
  settled(): Promise<Value | undefined>;
  dispose(): void;
}

/** `load` runs again when a signal that it read before its first await changes. Null asks nothing. */
export function resource<Value>(load: () => Promise<Value> | null): Resource<Value> {
  const state = signal<Loaded<Value>>({ loading: false });
  let latest: Promise<void> | undefined;

  const dispose = effect(() => {
    const question = load();
    const done: Promise<void> | undefined = question?.then(
      (value) => finish({ value, loading: false }),
      (error: unknown) => finish({ error, loading: false }),
    );
    // A slow reply must not replace a newer one.
    function finish(answer: Loaded<Value>): void {
      if (latest === done) state.value = answer;
    }
    latest = done;
    state.value = question ? { value: state.peek().value, loading: true } : { loading: false };
  });

  async function settled(): Promise<Value | undefined> {
    while (state.peek().loading) await latest;
    return state.peek().value;
  }

  return { state, settled, dispose };
}

/** A resource that lives as long as the component. `load` is taken once, so it must read signals, not props. */
export function useResource<Value>(load: () => Promise<Value> | null): Loaded<Value> {
  // eslint-disable-next-line react-hooks/exhaustive-deps
  const kept = useMemo(() => resource(load), []);
  useEffect(() => kept.dispose, [kept]);
  return kept.state.value;
}
