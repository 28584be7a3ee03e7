import { setMaxListeners } from 'node:events';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { MemoryBudget, Room } from '../src/memory.ts';

const BUDGET = 160 << 20;
const { signal: never } = new AbortController();
setMaxListeners(0, never);

function roomsOf(count, held = new Set()) {
  const budget = new MemoryBudget(BUDGET, count);
  const roomAt = (_, at) => new Room(budget, { isHeld: () => held.has(at), onWanted() {} });
  return Array.from({ length: count }, roomAt);
}

/** Grows until it is refused or must wait. */
function growFully(room, isBehind = true) {
  for (let before = 0; room.bytes > before; ) {
    before = room.bytes;
    const turn = room.grow(isBehind, never);
    if (turn) return turn;
  }
  return undefined;
}

test('a stream that is alone has room for two blocks of the default size, and never waits', () => {
  const [room] = roomsOf(1);
  expect(room.blockBytes).toBeGreaterThanOrEqual(64 << 20);
  expect(room.fetchBytes).toBeGreaterThanOrEqual(4 << 20);
  expect(growFully(room)).toBeUndefined();
});

test('whatever streams ask, repay or are held, they stay within the budget and every wait ends', async () => {
  const steps = fc.array(fc.tuple(fc.nat(99), fc.constantFrom('behind', 'behind', 'burst', 'repay', 'hold')), {
    size: 'large',
  });
  vi.useFakeTimers();
  await fc
    .assert(
      fc.asyncProperty(fc.constantFrom(2, 3, 20, 100), steps, async (count, actions) => {
        const [held, waiting] = [new Set(), new Set()];
        const rooms = roomsOf(count, held);
        const own = rooms[0].bytes;
        for (const [at, action] of actions) {
          const room = rooms[at % count];
          if (waiting.has(room) || held.has(at % count)) continue;
          if (action === 'hold') held.add(at % count);
          else if (action === 'repay') room.repay();
          else if (growFully(room, action === 'behind')?.then(() => waiting.delete(room))) waiting.add(room);
          await null;
          expect(rooms.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(BUDGET + 1);
          expect(Math.min(...rooms.map(({ bytes }) => bytes))).toBeGreaterThanOrEqual(own);
        }
        // A held stream never repays, and no wait may last until its loan is overdue.
        for (let round = 0; round < 120; round++) {
          for (const [at, room] of rooms.entries())
            if (room.isWanted && !held.has(at) && !waiting.has(room)) room.repay();
          vi.advanceTimersByTime(50);
          await null;
        }
        expect(waiting.size).toBe(0);
      }),
      { seed: 1, numRuns: 40, endOnFailure: true },
    )
    .finally(() => vi.useRealTimers());
});

test('a held stream keeps half of the pool at most, and the others still get large blocks', () => {
  const [held, other] = roomsOf(100, new Set([0]));
  growFully(held);
  expect(growFully(other)).toBeUndefined();
  expect(other.blockBytes).toBe(held.blockBytes);
  expect(other.blockBytes).toBeGreaterThan(25 << 20);
});
