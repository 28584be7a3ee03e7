import type { CommittedOffset } from '../api.ts';

/** Kafka stores a commit as one batch, and by default refuses a batch of over a mebibyte. */
const MOST_COMMIT_BYTES = 1_000_000;
/** What a partition's record takes besides its names and its metadata. */
const RECORD_BYTES = 70;

function bytesOf(group: string, topic: string, metadataBytes: number): number {
  return RECORD_BYTES + Buffer.byteLength(group) + topic.length + metadataBytes;
}

/** How many partitions of these topics a commit can have and still be atomic, with so much metadata in each. */
export function mostInOneCommit(group: string, topics: readonly string[], metadataBytes: number): number {
  return Math.floor(MOST_COMMIT_BYTES / Math.max(...topics.map((topic) => bytesOf(group, topic, metadataBytes))));
}

/** Into as few commits as Kafka takes. */
export function cutCommit(group: string, offsets: readonly CommittedOffset[]): CommittedOffset[][] {
  const commits: CommittedOffset[][] = [];
  let room = 0;
  for (const offset of offsets) {
    const bytes = bytesOf(group, offset.topic, Buffer.byteLength(offset.metadata));
    if (bytes > room) {
      commits.push([]);
      room = MOST_COMMIT_BYTES;
    }
    commits.at(-1)?.push(offset);
    room -= bytes;
  }
  return commits;
}
