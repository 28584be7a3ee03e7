import { deliver, firstProgress, type Layout, type Progress } from '@viewgate/delivery';
import type { Block } from './block.ts';
import { BlockJournal } from './block-journal.ts';
import type { Term } from './term.ts';

/** One block's way from filled, or rebuilt, to closed. */
export class Shipment {
  private readonly started = performance.now();

  constructor(
    private readonly term: Term,
    private block: Block,
    private readonly onLayout: (layout: Layout) => void = () => {},
  ) {}

  /** Seals the block, delivers it and closes it. An unsealed block is dropped if the term is ending: its records stay in Kafka. */
  async ship(): Promise<void> {
    const { term } = this;
    const { pipeline, report } = term.context;
    try {
      const { ranges } = this.block;
      if (ranges.every(({ records }) => records === 0)) {
        await term.watchTopics();
        if (!term.ending.aborted)
          await term.checkpoints.advance(ranges.map((range) => ({ ...range, offset: range.end })));
        return;
      }
      const { layout, progress } = await term.persist('set-up', async () => {
        const [layout] = await Promise.all([pipeline.readLayout(term.abandoned), term.watchTopics()]);
        // Only now: a read that outlives a failed try must not replace a block that has since been sealed.
        await this.adopt(layout);
        const { parcel } = this.block.finish();
        return { layout, progress: await firstProgress({ pipeline, layout, parcel, signal: term.abandoned }) };
      });
      if (term.ending.aborted) return;
      const { id, time, bytes } = this.block;
      report({ event: 'block-filled', rows: this.rows, bytes, counts: this.block.finish().decoded.counts });
      await term.checkpoints.seal(id, time, ranges, progress);
      report({ event: 'block-sealed', block: id, partitions: ranges.length });
      await this.deliverAndClose(progress, layout);
    } finally {
      this.block.release();
    }
  }

  /** For a block that an earlier owner sealed. */
  async finish(progress: Progress): Promise<void> {
    try {
      await this.deliverAndClose(progress);
    } finally {
      this.block.release();
    }
  }

  private get rows(): number {
    return this.block.finish().parcel.tables.reduce((sum, { list }) => sum + list.length, 0);
  }

  /** `sealedWith` is the layout of a block that has not been tried yet. */
  private async deliverAndClose(sealed: Progress, sealedWith?: Layout): Promise<void> {
    const { term } = this;
    const { pipeline, report } = term.context;
    const block = this.block.id;
    let progress = sealed;
    await term.persist('deliver', async (isRetry) => {
      const isRepeat = isRetry || !sealedWith;
      const layout = isRepeat ? await this.adopt(await pipeline.readLayout(term.abandoned)) : sealedWith;
      const journal = new BlockJournal(term, this.block, progress);
      try {
        await deliver({
          pipeline,
          layout,
          parcel: this.block.finish().parcel,
          journal,
          isRepeat,
          notes: term.context.notes,
          signal: term.abandoned,
        });
      } finally {
        progress = journal.progress;
      }
    });
    report({ event: 'block-delivered', block });
    await term.checkpoints.close(block);
    const ms = Math.round(performance.now() - this.started);
    report({ event: 'block-closed', block, rows: this.rows, records: this.block.records, ms });
  }

  /** A column may have been added while the block filled, and its messages may already carry it. */
  private async adopt(layout: Layout): Promise<Layout> {
    this.onLayout(layout);
    this.block = await this.block.decodedBy(layout.decoder);
    return layout;
  }
}
