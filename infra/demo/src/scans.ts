import { type Message, pause } from '@viewgate/core';
import { createKafkaClient } from '@viewgate/kafka';

const TOPIC = 'parcel-scans';
const PARTITIONS = 4;
const MESSAGES_A_SEND = 10_000;
const STATUSES = ['collected', 'sorted', 'loaded', 'delivered'];
const DEPOTS = ['Antwerp', 'Bilbao', 'Gdansk', 'Leipzig', 'Lyon', 'Porto', 'Verona'];
const LANES = ['BE>PL', 'DE>IT', 'ES>PT', 'FR>DE', 'IT>FR'];

/** How many scans give their weight in kilograms, on which `loads_mv` throws. */
export const POISON_SCANS = 5;

/** Sent besides the scans. */
export const UNDECODABLE = [
  '{"at":"2027-01-05T09:30:00Z","parcel":9000001,"step":1,"sta',
  '{"at":"2027-01-05T09:30:00Z","parcel":9000002,"step":300,"status":"sorted","weight":"80 g"}',
  '{"at":"last Tuesday","parcel":9000003,"step":1,"status":"collected","weight":"80 g"}',
];

/** Each parcel is scanned at steps 1 to 4, so its latest step is also its number of scans. */
function scan(index: number, time: number, weight?: string): string {
  const parcel = Math.floor(index / STATUSES.length);
  const step = (index % STATUSES.length) + 1;
  return JSON.stringify({
    at: new Date(time).toISOString(),
    parcel,
    step,
    status: STATUSES[step - 1],
    depot: DEPOTS[(parcel + step) % DEPOTS.length],
    lane: LANES[parcel % LANES.length],
    weight: weight ?? `${50 + ((parcel * 37) % 950)} g`,
  });
}

function pastScan(index: number, count: number, endMs: number): string {
  const spacing = Math.floor(count / POISON_SCANS);
  const isPoison = (index + 1) % spacing === 0 && index < spacing * POISON_SCANS;
  return scan(index, endMs - (count - index) * 10, isPoison ? '1.5 kg' : undefined);
}

function message(text: string): Message {
  return { key: null, value: Buffer.from(text), headers: [], timestamp: Date.now() };
}

export async function produceScans(brokers: readonly string[], count: number): Promise<void> {
  const kafka = createKafkaClient({ brokers });
  const timestamp = Date.now();
  try {
    await kafka.createTopic(TOPIC, { partitions: PARTITIONS });
    const producer = kafka.producer();
    await producer.send({ topic: TOPIC, partition: 0 }, UNDECODABLE.map(message));
    for (let first = 0; first < count; first += MESSAGES_A_SEND) {
      const length = Math.min(MESSAGES_A_SEND, count - first);
      const messages = Array.from({ length }, (_, index) => message(pastScan(first + index, count, timestamp)));
      await producer.send({ topic: TOPIC, partition: (first / MESSAGES_A_SEND) % PARTITIONS }, messages);
    }
  } finally {
    await kafka.close();
  }
}

/** About 2,000 scans a second, in slow waves, until the signal aborts. A few have a weight that even the mended view throws on. */
export async function trickleScans(brokers: readonly string[], first: number, stopping: AbortSignal): Promise<void> {
  const kafka = createKafkaClient({ brokers });
  const producer = kafka.producer();
  try {
    for (let turn = 0, next = first; !stopping.aborted; turn++) {
      const length = Math.round(500 + 200 * Math.sin(turn / 60));
      const scans = Array.from({ length }, () =>
        scan(next++, Date.now(), turn % 240 === 0 && next % 500 === 0 ? 'heavy' : undefined),
      );
      await producer.send({ topic: TOPIC, partition: turn % PARTITIONS }, scans.map(message));
      await pause(250, stopping);
    }
  } finally {
    await kafka.close();
  }
}
