import { useEffect, useState } from 'preact/hooks';
import type { ErrorBody } from '../src/admin/api.ts';
import { errorBodyOf, get } from './client.ts';

export interface Polled<Answer> {
  /** The latest answer, which stays through later errors. */
  readonly data?: Answer;
  readonly error?: ErrorBody;
}

const REFRESH = 'viewgate-refresh';
const RETRY_MS = 5_000;

/** After an action: every part of the page asks again at once. */
export function refreshAll(): void {
  document.dispatchEvent(new Event(REFRESH));
}

/** Asks again `everyMs` after each answer, or with no period only on a refresh. A hidden tab does not poll. */
export function usePoll<Answer>(path: string, everyMs?: number): Polled<Answer> {
  const [state, setState] = useState<Polled<Answer> & { path: string }>({ path });
  useEffect(() => {
    let asking = new AbortController();
    let timer: number | undefined;
    const stop = (): void => {
      clearTimeout(timer);
      asking.abort();
    };
    const ask = async (): Promise<void> => {
      stop();
      if (everyMs && document.hidden) return;
      asking = new AbortController();
      const { signal } = asking;
      const outcome: Polled<Answer> = await get<Answer>(path, signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: errorBodyOf(error) }),
      );
      if (signal.aborted) return;
      setState((before) => ({ path, data: before.path === path ? before.data : undefined, ...outcome }));
      if (everyMs) timer = window.setTimeout(ask, outcome.error ? Math.min(everyMs, RETRY_MS) : everyMs);
    };
    const listening = new AbortController();
    for (const event of everyMs ? [REFRESH, 'visibilitychange'] : [REFRESH])
      document.addEventListener(event, ask, listening);
    void ask();
    return () => {
      listening.abort();
      stop();
    };
  }, [path, everyMs]);
  return state.path === path ? state : {};
}
