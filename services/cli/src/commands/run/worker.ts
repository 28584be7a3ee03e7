import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { serveAsWorker } from '@viewgate/gateway';

export async function work(): Promise<boolean> {
  await serveAsWorker(parentPort as MessagePort, workerData);
  return true;
}
