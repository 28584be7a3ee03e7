import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { errorBodyOf, get, session } from './client.ts';
import { refreshAll } from './use-poll.ts';

export function SignIn(): JSX.Element {
  const [token, setToken] = useState('');
  const [problem, setProblem] = useState('');
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const given = token.trim().replace(/^Bearer +/i, '');
    const wrong = 'That is not one of the tokens.';
    if (!/^[!-~]+$/.test(given)) return setProblem(wrong);
    session.token = given;
    await get('').then(refreshAll, (error: unknown) => {
      const { code, message } = errorBodyOf(error);
      session.token = null;
      setProblem(code === 'unauthorized' ? wrong : message);
    });
  };
  return (
    <form class="panel sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <label for="token">
        One of the <code>http.tokens</code> in viewgate.yaml
      </label>
      <input
        id="token"
        type="password"
        autocomplete="current-password"
        ref={focus}
        value={token}
        onInput={({ currentTarget }) => setToken(currentTarget.value)}
      />
      <p class="bad ink" role="alert">
        {problem}
      </p>
      <button type="submit" class="primary">
        Sign in
      </button>
    </form>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}
