import { registryJar } from './cache.ts';
import { requireInstalled } from './prerequisites.ts';
import { freePort, Sandbox } from './sandbox.ts';
import { JVM_FLAGS } from './tools.ts';

export interface LocalRegistry {
  /** The base of the Confluent API. */
  readonly url: string;
  stop(): Promise<void>;
}

export const CONFLUENT_API_PATH = '/apis/ccompat/v6';

export async function startRegistry(): Promise<LocalRegistry> {
  await requireInstalled('java');
  const jar = await registryJar();
  return Sandbox.open('registry', async (sandbox) => {
    const port = await freePort();
    const flags = [
      '-Dquarkus.http.host=127.0.0.1',
      `-Dquarkus.http.port=${port}`,
      `-Djava.io.tmpdir=${sandbox.directory}`,
    ];
    const command = ['java', ...JVM_FLAGS, ...flags, '-jar', jar];
    await sandbox.server({ name: 'registry', command, ready: 'Listening on' }).restart();
    return { url: `http://127.0.0.1:${port}${CONFLUENT_API_PATH}`, stop: () => sandbox.close() };
  });
}
