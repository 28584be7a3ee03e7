import { eventually, stackAddresses, uniqueName } from '@viewgate/stack/testing';

export interface Reference {
  name: string;
  subject: string;
  version: number;
}

/** Registers a schema under a subject of its own in the stack's registry. */
export async function register(schemaType: string, schema: unknown, references: Reference[] = []) {
  const subject = `${uniqueName()}/value`;
  const text = typeof schema === 'string' ? schema : JSON.stringify(schema);
  // Apicurio can give one id to two schemas that arrive at once, and then fails the second.
  const id = await eventually(async () => {
    const response = await fetch(`${stackAddresses().registry}/subjects/${encodeURIComponent(subject)}/versions`, {
      method: 'POST',
      headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
      body: JSON.stringify({ schemaType, schema: text, references }),
    });
    if (!response.ok) throw new Error(await response.text());
    return ((await response.json()) as { id: number }).id;
  }, 10_000);
  return { id, as: (name: string): Reference => ({ name, subject, version: 1 }) };
}
