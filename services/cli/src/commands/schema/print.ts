import { jsonSchemaText } from './json-schema.ts';

export async function main(): Promise<boolean> {
  process.stdout.write(jsonSchemaText());
  return true;
}
