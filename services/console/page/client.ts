import type { ErrorBody, JobLine } from '../src/admin/api.ts';

/** Relative, so that the console works under a proxy's path. */
const BASE = 'v1/admin/streams';
const TOKEN_KEY = 'viewgate-token';
const UNREACHABLE: ErrorBody = { code: 'unreachable', message: 'This viewgate process is not answering.' };

export class ApiError extends Error {
  constructor(readonly body: ErrorBody) {
    super(body.message);
  }
}

export function errorBodyOf(error: unknown): ErrorBody {
  return error instanceof ApiError ? error.body : UNREACHABLE;
}

/** For this tab only, and in no cookie, so that no other site's request can carry it. */
export const session = {
  get token(): string | null {
    return sessionStorage.getItem(TOKEN_KEY);
  },
  set token(token: string | null) {
    if (token === null) sessionStorage.removeItem(TOKEN_KEY);
    else sessionStorage.setItem(TOKEN_KEY, token);
  },
};

async function send(path: string, body?: object, signal?: AbortSignal): Promise<Response> {
  const headers = new Headers(body && { 'content-type': 'application/json' });
  if (session.token) headers.set('authorization', `Bearer ${session.token}`);
  const method = body ? 'POST' : 'GET';
  const response = await fetch(BASE + path, { method, headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  throw new ApiError(await response.json().catch(() => UNREACHABLE));
}

export async function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  return (await send(path, undefined, signal)).json();
}

export async function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  return (await send(path, body)).json();
}

/** Aborting the signal stops the job on the server too. */
export async function runJob<Result>(
  path: string,
  body: object,
  signal: AbortSignal,
  onProgress?: (done: number) => void,
): Promise<Result> {
  const reader = (await send(path, body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines.map((text): JobLine<Result> => JSON.parse(text))) {
      if ('result' in line) return line.result;
      if ('error' in line) throw new ApiError(line.error);
      onProgress?.(line.done);
    }
  }
  throw new ApiError(UNREACHABLE);
}
