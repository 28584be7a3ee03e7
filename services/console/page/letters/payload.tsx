import { applyEdits, format } from 'jsonc-parser';
import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { LetterDetail } from '../../src/admin/api.ts';
import { visible } from '../format.ts';
import { marksOf, treeOf } from './marks.ts';

const MOST_INDENTED = 20_000;
const MOST_DUMPED = 4_096;

/** The value that a replay would read, as text and never as markup, with the failing part marked. */
export function Payload({ detail: { letter, field } }: { detail: LetterDetail }): JSX.Element {
  const { mended, value, error, items } = letter;
  const raw = mended ?? value ?? '';
  const isBinary = (mended === undefined ? letter.value_encoding : letter.mended_encoding) === 'base64';
  const [isRaw, setRaw] = useState(false);
  const indented = useMemo(() => (isBinary ? hexDump(raw) : indent(raw)), [raw, isBinary]);
  const text = isRaw ? raw : indented;
  const { spans, isGuess } = useMemo(
    () => marksOf(isBinary ? '' : text, { error, items, field }),
    [text, isBinary, error, items, field],
  );

  const box = useRef<HTMLPreElement>(null);
  useEffect(() => {
    const top = box.current?.querySelector('mark')?.offsetTop ?? 0;
    box.current?.scrollTo({ top: top - box.current.clientHeight / 2 });
  }, [text]);

  const pieces = spans.flatMap(([start, end], at) => [
    visible(text.slice(spans[at - 1]?.[1] ?? 0, start)),
    <mark key={start}>{visible(text.slice(start, end))}</mark>,
  ]);
  return (
    <div class="payload">
      <div class="row">
        <span class="label">{mended === undefined ? 'Value' : 'Value, as edited'}</span>
        <span class="meta">{spans.length > 0 && isGuess && 'Marked: what the error names'}</span>
        {indented !== raw && (
          <button type="button" class="small" onClick={() => setRaw(!isRaw)}>
            {isRaw ? 'Formatted' : isBinary ? 'Base64' : 'Raw'}
          </button>
        )}
      </div>
      <pre ref={box}>
        {value === null && mended === undefined && '(no value)'}
        {pieces}
        {visible(text.slice(spans.at(-1)?.[1] ?? 0))}
      </pre>
    </div>
  );
}

/** Changes only the space between tokens, so that a long number keeps every digit. */
function indent(text: string): string {
  if (text.length > MOST_INDENTED || /[[{\s]{64}|(\{"\w*":){32}/.test(text) || !treeOf(text)) return text;
  return applyEdits(text, format(text, undefined, { insertSpaces: true, tabSize: 2 }));
}

function hexDump(base64: string): string {
  const bytes = atob(base64);
  const lines = (bytes.slice(0, MOST_DUMPED).match(/.{1,16}/gs) ?? []).map((line, at) => {
    const hex = Array.from(line, (byte) => byte.charCodeAt(0).toString(16).padStart(2, '0')).join(' ');
    return `${(at * 16).toString(16).padStart(4, '0')}  ${hex.padEnd(47)}  ${line.replace(/[^ -~]/g, '·')}`;
  });
  return [...lines, ...(bytes.length > MOST_DUMPED ? ['…'] : [])].join('\n');
}
