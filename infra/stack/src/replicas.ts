import { fileURLToPath } from 'node:url';
import { freePort } from './sandbox.ts';

export interface Replicas {
  readonly urls: readonly [string, string];
  stop(): Promise<void>;
}

const DIRECTORY = fileURLToPath(new URL('../docker', import.meta.url));

/** Two servers that share a Keeper. It needs Docker: in the embedded engine a Replicated table stays read-only. */
export async function startReplicas(): Promise<Replicas> {
  const { DockerComposeEnvironment, Wait } = await import('testcontainers');
  const [first, second] = await Promise.all([freePort(), freePort()]);
  const environment = await new DockerComposeEnvironment(DIRECTORY, 'replicas.yml')
    .withEnvironment({ FIRST_PORT: String(first), SECOND_PORT: String(second) })
    .withDefaultWaitStrategy(Wait.forHealthCheck())
    .up();
  return {
    urls: [`http://127.0.0.1:${first}`, `http://127.0.0.1:${second}`],
    stop: async () => void (await environment.down({ removeVolumes: true })),
  };
}
