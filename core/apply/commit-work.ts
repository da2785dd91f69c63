import type { Commit, Ledger, Site } from '../destination.ts';
import type { Counts } from '../generated/plan.ts';
import { type Chunk, chunkOf } from '../modes/chunks.ts';
import { type CoreWrite, countOf, rowDelta, sideWrites } from '../modes/context.ts';
import { instantAs } from '../modes/system-values.ts';
import { labelOf } from '../plan/export-spec.ts';
import type { Layout } from '../plan/layout.ts';
import { nextStamp, succeeding } from '../plan/next-ledger.ts';
import type { Work } from '../prepare/prepared.ts';
import type { Session } from '../session.ts';
import { identifier } from '../staging/sql.ts';
import type { Target } from '../targets.ts';

/** Works out an export's writes and commits them: at once, or chunk by chunk under `progressive`. */
export async function commitWork(
  session: Session,
  { spec, destination }: Target,
  work: Work,
): Promise<{ site: Site; counts: Counts }> {
  const label = labelOf(spec);
  const changes = await work.resolve();
  const total = countOf(changes.writes);
  let written = 0;

  async function commit(
    site: Site,
    start: Pick<Commit, 'definition' | 'base'>,
    { writes, tombstones, deletions }: Chunk,
    ledger: Ledger,
  ): Promise<Site> {
    session.signal.throwIfAborted();
    const onProgress = (rows: number): void =>
      session.emit({ kind: 'step', label, step: 'writing', done: written + rows, total });
    onProgress(0);
    const committed = await destination.commit({
      ...start,
      site,
      writes,
      ...sideWrites(spec, { tombstones, deletions }),
      ledger: {
        ...ledger,
        row_count: Math.max(0, ledger.row_count + rowDelta(writes)),
        has_tombstones: ledger.has_tombstones || tombstones?.put !== undefined || undefined,
      },
      last: ledger.progress === undefined,
      onProgress,
      signal: session.signal,
    });
    written += countOf(writes);
    return committed;
  }

  const { chunking, definition, base } = work;
  if (!chunking)
    return { site: await commit(work.site, { definition, base }, changes, work.ledger), counts: changes.counts };

  const { progress } = chunking;
  const columns = definition.columns.map((column) => ({
    ...column,
    from: column.name,
    retype: false,
    fill: undefined,
  }));
  let { site, ledger } = work;
  for (let chunk = progress.done; chunk < progress.chunks; chunk++) {
    const [first, last] = [chunk === progress.done, chunk === progress.chunks - 1];
    const stamp = first ? new Date(ledger.updated_at) : nextStamp(ledger, new Date());
    const part = await chunkOf(session.workbench, changes, progress, chunk);
    const unfinished = {
      watermark: chunking.watermark,
      progress: { ...progress, done: chunk + 1 },
      loaded_at: work.site.ledger?.loaded_at,
      due_procedures: undefined,
    };
    site = await commit(
      site,
      first ? { definition, base } : { definition: { ...definition, columns, dropColumns: [] }, base: 'keep' },
      { ...part, writes: part.writes.map((write) => stamped(write, work.layout, stamp)) },
      succeeding(site.ledger, {
        ...work.ledger,
        ...(!last && unfinished),
        row_count: ledger.row_count,
        updated_at: stamp.toISOString(),
      }),
    );
    ledger = site.ledger as Ledger;
  }
  return { site, counts: changes.counts };
}

/** `_updatedAt` rises from chunk to chunk. */
function stamped(write: CoreWrite, { system: { _updatedAt } }: Layout, stamp: Date): CoreWrite {
  if (!_updatedAt || !write.columns.includes(_updatedAt.name)) return write;
  const value = `${instantAs(stamp, _updatedAt.type)} AS ${identifier(_updatedAt.name)}`;
  return { ...write, rows: `(SELECT * REPLACE (${value}) FROM ${write.rows})` };
}
