import type { Graph, View } from '@viewgate/clickhouse';
import type { Notes } from '@viewgate/letters';
import { nameKey, rulesKey, targetKey } from './fingerprint.ts';
import type { Fingerprint } from './journal.ts';

const NOTE_PREFIX = 'select:';

/** The names of the notes that this process has written. */
const kept = new WeakMap<Notes, Set<string>>();

const definitionKey = (view: View, rules = rulesKey(view)): string => `${nameKey(view)}${targetKey(view)}=${rules}`;
const sealedKeys = ({ views }: Fingerprint): string[] =>
  views.map(([name, , target, rules]) => `${name}${target}=${rules}`);

/** Before any send: an intent has room only for the hash of a view's SELECT, and the view may be altered under it. */
export async function keepDefinitions(notes: Notes, graph: Graph): Promise<void> {
  const written = kept.get(notes) ?? new Set();
  kept.set(notes, written);
  const keep = async (view: View): Promise<void> => {
    const name = NOTE_PREFIX + definitionKey(view);
    if (written.has(name)) return;
    await notes.put(name, view.select);
    written.add(name);
  };
  await Promise.all(graph.views.map(keep));
}

/** Facts for the definitions that a later attempt is about to run, and the fingerprint does not have. */
export function newDefinitions(before: Fingerprint, graph: Graph): string[] {
  const sealed = sealedKeys(before);
  return graph.views.map((view) => definitionKey(view)).filter((key) => !sealed.includes(key));
}

/** The keys of the view's other definitions, under which an attempt may have sent the block. */
export function formerKeys(view: View, before: Fingerprint, known: readonly string[]): string[] {
  const keys = [...sealedKeys(before), ...known];
  return keys.filter((key) => key.startsWith(definitionKey(view, '')) && key !== definitionKey(view));
}

/** By key. This reads the whole dead-letter topic. */
export async function recallDefinitions(notes: Notes): Promise<Map<string, string>> {
  const selects = await notes.read<string>(NOTE_PREFIX);
  return new Map(Array.from(selects, ([name, select]) => [name.slice(NOTE_PREFIX.length), select]));
}

/** The view as it was, unless its target has changed too and so could refuse other rows. */
export function viewAsOf(view: View, key: string, select: string): View | undefined {
  const former = { ...view, select };
  return definitionKey(former) === key ? former : undefined;
}
