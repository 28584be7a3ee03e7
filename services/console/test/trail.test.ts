import { expect, test } from 'vitest';
import { Trail } from '../src/watch/trail.ts';

/** 100 records a second arrive, and the group stops committing at `stopsAt`. */
function trailOf(seconds, stopsAt = seconds) {
  const trail = new Trail();
  const markAt = (second) => ({ time: second * 1000, end: second * 100, lag: Math.max(0, second - stopsAt) * 100 });
  for (let second = 0; second < seconds; second += 10) trail.add(markAt(second));
  return { trail, flow: trail.flow(markAt(seconds)) };
}

test('rates and the wait follow from offsets alone', () => {
  expect(trailOf(600).flow).toEqual({ produced: 100, delivered: 100, waitMs: 0 });
  expect(trailOf(600, 475).flow).toEqual({ produced: 100, delivered: 0, waitMs: 124_990 });
  expect(trailOf(600, -50).flow).toMatchObject({ waitMs: 600_000, isWaitLonger: true });
});

test('it keeps an hour, and a reset gives no rate', () => {
  const { trail } = trailOf(86_400);
  expect(trail.history().lag).toHaveLength(366);
  expect(trail.flow({ time: 86_400_000, end: 5, lag: 0 })).toEqual({ waitMs: 0 });
});
