import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Campaign } from '../src/campaign.ts';
import { withRig, withServers } from '../src/rig.ts';

test('a short campaign loses and doubles nothing, and its checker notices when a table does', {
  timeout: 600_000,
}, async () => {
  const directory = await mkdtemp(join(tmpdir(), 'viewgate-chaos-'));
  const play = async (rig) => {
    const campaign = new Campaign(rig);
    // This seed begins with faults that never wait for one another, so it has them however slow the machine is.
    const { problems, faults, records } = await campaign.run(7396, { faults: 10 });
    expect(problems, `The logs are in ${directory}`).toEqual([]);
    expect(faults).toHaveProperty('drop-target');
    expect(records).toBeGreaterThan(0);

    const { db } = rig;
    const [order, click] = await Promise.all(
      ['orders', 'clicks'].map((table) => db.sql(`SELECT min(id) FROM ${table}`)),
    );
    await db.sql(`DELETE FROM copies WHERE id = ${order};
      INSERT INTO checked_clicks SELECT * FROM checked_clicks WHERE id = ${click} SETTINGS async_insert = 0;
      INSERT INTO lower_sums SETTINGS async_insert = 0 VALUES (7, 1, 7)`);
    expect(await campaign.check()).toEqual([
      `copies: lost: ${order}`,
      'lower_sums: doubled in the buckets: 7',
      `checked_clicks: doubled: ${click}`,
    ]);
  };
  await withServers((servers) => withRig(servers, 'chaos', directory, play));
  await rm(directory, { recursive: true });
});
