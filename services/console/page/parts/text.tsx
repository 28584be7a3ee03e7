import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ErrorBody } from '../../src/admin/api.ts';
import { visible } from '../format.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'calm';

/** One of viewgate's own sentences, with its `commands` set as code. */
export function Prose({ text }: { text: string }): JSX.Element {
  const pieces = visible(text).split(/`([^`\n]+)`/);
  return <p class="prose">{pieces.map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece))}</p>;
}

/** Browsers give no clipboard to plain HTTP off loopback, so there the button is left out. */
export function Code({ text }: { text: string }): JSX.Element {
  const [copied, setCopied] = useState<string>();
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <div class="code">
      <pre>{visible(text)}</pre>
      {isSecureContext && (
        <button type="button" class="small" onClick={copy}>
          {copied === text ? 'Copied' : 'Copy'}
        </button>
      )}
    </div>
  );
}

export function Fix({ text, isCode = /^(ALTER|CREATE) /.test(text) }: { text: string; isCode?: boolean }): JSX.Element {
  return (
    <div class="fix">
      <span class="label">Fix</span>
      {isCode ? <Code text={text} /> : <Prose text={text} />}
    </div>
  );
}

export function Chip({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`chip ${tone}`}>{children}</span>;
}

export function Trouble({ error }: { error: ErrorBody }): JSX.Element {
  return (
    <div class="notice bad" role="alert">
      <Prose text={error.message} />
      {error.fix && <Fix text={error.fix} />}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Leaves out the rows that have no value. */
export function Facts({
  rows,
}: {
  rows: readonly (readonly [string, string | false | null | undefined])[];
}): JSX.Element {
  return (
    <dl class="facts">
      {rows.flatMap(([name, value], at) =>
        value ? [<dt key={`name ${at}`}>{name}</dt>, <dd key={at}>{visible(value)}</dd>] : [],
      )}
    </dl>
  );
}
