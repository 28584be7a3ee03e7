import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { StreamSummary } from '../src/admin/api.ts';
import { STATES } from './banner.tsx';
import { session } from './client.ts';
import { Empty, Trouble } from './parts/text.tsx';
import { hrefOf, useRoute } from './route.ts';
import { SignIn } from './sign-in.tsx';
import { StreamPage } from './stream-page.tsx';
import { usePoll } from './use-poll.ts';

export function App(): JSX.Element {
  const route = useRoute();
  const { data, error } = usePoll<{ streams: StreamSummary[] }>('', 5_000);
  const isSignedOut = error?.code === 'unauthorized';
  const streams = isSignedOut ? [] : (data?.streams ?? []);
  // The page opens on a stream in trouble, and then stays there.
  const first = useRef<string | undefined>(undefined);
  first.current ??= (streams.find(({ state }) => state === 'held' || state === 'retrying') ?? streams[0])?.stream;
  const current = route.stream ?? first.current;

  const content = (): JSX.Element => {
    if (isSignedOut) return <SignIn />;
    if (!data) return error ? <Trouble error={error} /> : <Empty title="Asking Kafka and ClickHouse…" />;
    if (!streams.some(({ stream }) => stream === current)) return <Empty title={`There is no stream ${current}`} />;
    return <StreamPage key={current} route={{ ...route, stream: current }} />;
  };
  const signOut = (): void => {
    session.token = null;
    location.reload();
  };
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" width="24" height="24" />
          viewgate
        </span>
        <nav aria-label="Streams">
          {streams.map(({ stream, state }) => (
            <a key={stream} href={hrefOf({ stream })} aria-current={stream === current}>
              <span class={`dot ${STATES[state].tone}`} />
              {stream}
              {state !== 'running' && <span class={`ink ${STATES[state].tone}`}>{state}</span>}
            </a>
          ))}
        </nav>
        {session.token && !isSignedOut && (
          <button type="button" class="small" onClick={signOut}>
            Sign out
          </button>
        )}
      </header>
      <main>{content()}</main>
    </>
  );
}
