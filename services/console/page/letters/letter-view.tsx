import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { LetterDetail } from '../../src/admin/api.ts';
import { visible } from '../format.ts';
import { Code, Empty, Facts, Trouble } from '../parts/text.tsx';
import { usePoll } from '../use-poll.ts';
import { type Job, JobButtons } from './job-dialog.tsx';
import { Payload } from './payload.tsx';

const SCOPES = {
  set: 'It fails only together with other rows.',
  presumed: 'It was not tried alone: in a flood, every sampled row like it failed.',
};

export function LetterView({ stream, id, onJob }: { stream: string; id: string; onJob(job: Job): void }): JSX.Element {
  const { data, error } = usePoll<LetterDetail>(`/${stream}/letters/${id}`);
  const [draft, setDraft] = useState<string>();
  if (error?.code === 'letter-unknown')
    return <Empty title="This letter is closed">It was replayed or discarded.</Empty>;
  if (!data) return error ? <Trouble error={error} /> : <Empty title="Reading the letter…" />;

  const { letter, isCut } = data;
  const { mended, items } = letter;
  const [value, value_encoding] =
    mended === undefined ? [letter.value, letter.value_encoding] : [mended, letter.mended_encoding];
  const bytes = (text: string | null, encoding?: string): string | null => (encoding ? `${text} (${encoding})` : text);
  const choose = (kind: Job['kind']): void => {
    const isEdited = kind !== 'discard' && draft !== undefined && draft !== value;
    onJob({
      kind,
      count: 1,
      selection: { ids: [id], mends: isEdited ? [{ id, value: draft, value_encoding }] : undefined },
    });
  };
  return (
    <article class="letter">
      <p class="message error">{visible(letter.error.message)}</p>
      <div class="sides">
        <div class="stack">
          {draft === undefined ? (
            <Payload detail={data} />
          ) : (
            <label class="payload">
              <span class="row label">Edit the value{value_encoding && ', in base64'}. The original is kept.</span>
              <textarea
                ref={focus}
                spellcheck={false}
                value={draft}
                onInput={(event) => setDraft(event.currentTarget.value)}
              />
            </label>
          )}
          {isCut && <p class="meta">This is the start of a longer value. To see or edit it whole:</p>}
          {isCut && <Code text={`viewgate dlq export ${id} --output letter.jsonl`} />}
          <div class="buttons">
            {!isCut && !letter.batch && (
              <button type="button" onClick={() => setDraft(draft === undefined ? (value ?? '') : undefined)}>
                {draft === undefined ? 'Edit' : 'Undo the edit'}
              </button>
            )}
            <JobButtons onChoose={choose} />
          </div>
        </div>
        <Facts
          rows={[
            ['Record', `${letter.topic}/${letter.partition} at offset ${letter.offset}`],
            ['Read at', letter.time],
            ['Items', items && `${items.join(', ')} of ${letter.item_count}, counted from 0`],
            ['Shard', letter.shard],
            ['Scope', letter.error.scope && SCOPES[letter.error.scope]],
            ['Key', bytes(letter.key, letter.key_encoding)],
            ...letter.headers.map((header): [string, string] => [
              'Header',
              `${bytes(header.key, header.key_encoding)}: ${bytes(header.value, header.value_encoding)}`,
            ]),
            ['Original', mended !== undefined && bytes(letter.value?.slice(0, 2_000) ?? null, letter.value_encoding)],
            ['Id', id],
          ]}
        />
      </div>
    </article>
  );
}

function focus(editor: HTMLTextAreaElement | null): void {
  editor?.focus();
}
