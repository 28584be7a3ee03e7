import { useEffect, useState } from 'preact/hooks';

/** Where the reader is. It lives in the URL, so that it can be sent to a colleague. */
export interface Route {
  readonly stream?: string;
  readonly tab?: string;
  readonly cause?: string;
  readonly letter?: string;
}

export function hrefOf({ stream, tab, cause, letter }: Route): string {
  return `#/${[stream, tab, cause, letter].filter(Boolean).join('/')}`;
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  // Each part goes into the path of a request.
  const [, stream, tab, cause, letter] = hash.split('/').map((part) => /^(?!\.+$)[\w.-]+$/.exec(part)?.[0]);
  return { stream, tab, cause, letter };
}
