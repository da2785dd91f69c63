import { randomUUID } from 'node:crypto';
import type { Ledger } from '../destination.ts';
import type { Watermark } from '../generated/ledger.ts';
import type { Claim } from './claim.ts';
import { type ExportSpec, isFullRefresh, readingDigest } from './export-spec.ts';
import { listOf } from './parent-fields.ts';
import type { Shape } from './shape.ts';
import { type Batch, placeKey } from './watermark.ts';

/** `_updatedAt` rises from commit to commit, even where clocks disagree. */
export const nextStamp = (ledger: Ledger | undefined, now: Date): Date =>
  new Date(Math.max(now.getTime(), ledger ? Date.parse(ledger.updated_at) + 1 : 0));

/** The same ledger, for the commit after `previous`. */
export const succeeding = (previous: Ledger | undefined, ledger: Omit<Ledger, 'serial' | 'commit_id'>): Ledger => ({
  ...ledger,
  serial: (previous?.serial ?? 0) + 1,
  commit_id: randomUUID(),
});

export interface LedgerFacts {
  readonly spec: ExportSpec;
  readonly claim: Claim;
  readonly shape: Shape;
  readonly batch: Batch;
  readonly stamp: Date;
  readonly position: Omit<Watermark, 'files'>;
  /** No stored row outlives the commit. */
  readonly wipes: boolean;
  /** The rows that the commit's writes start from. */
  readonly rowCount: number;
  readonly keepsTombstones: boolean;
}

function interleaves(before: Ledger | undefined, { reads }: Batch): boolean {
  const latest = before?.watermark.files.at(-1);
  return reads.some(({ file, from }, turn) => from > 0 && (turn > 0 || !latest || placeKey(latest) !== placeKey(file)));
}

/** The ledger of a commit, but for what its writes add to `row_count` and `has_tombstones`. */
export function nextLedger(facts: LedgerFacts): Ledger {
  const { spec, claim, shape, batch, stamp, position, wipes } = facts;
  const { site, adopting } = claim;
  const before = site.table && claim.ledger;
  const loses = batch.due && batch.rewritten > 0 && !isFullRefresh(spec);
  const due = spec.procedures.filter((label) => batch.due || before?.due_procedures?.includes(label));
  // A change of mode takes effect with the first load under it, which is when its losses are weighed.
  const { mode, extraction } = before && !batch.due && isFullRefresh(spec) ? before : spec;
  return succeeding(site.ledger ?? claim.ledger, {
    format_version: 1,
    dataset: spec.dataset,
    source: spec.source.name,
    owner: spec.owner,
    updated_at: stamp.toISOString(),
    loaded_at: batch.due ? stamp.toISOString() : before?.loaded_at,
    mode,
    extraction,
    ...shape.ledger,
    list: before && !batch.due ? before.list : listOf(spec),
    reading: before && !batch.due ? before.reading : readingDigest(spec),
    row_count: facts.rowCount,
    has_tombstones: facts.keepsTombstones || undefined,
    interleaved: (!wipes && (before?.interleaved || interleaves(before, batch))) || undefined,
    irreplaceable:
      (!wipes && (before?.irreplaceable || loses || (adopting && Boolean(site.table?.rowCount)))) || undefined,
    watermark: { files: [...batch.watermark], ...position },
    progress: batch.due ? undefined : before?.progress,
    due_procedures: due.length > 0 ? due : undefined,
  });
}

/** Whether a ledger is worth committing by itself: it knows of a moved file, say, or of a new mode. */
export function isNews(before: Ledger, after: Ledger): boolean {
  const essence = ({ source, mode, extraction, key, cursor, list, instances, columns, watermark }: Ledger): string =>
    JSON.stringify([
      [source, mode, extraction, key, cursor, list, instances, watermark.missed],
      columns.flatMap(({ name, field }) => (field === undefined ? [] : `${name}\0${field}`)).sort(),
      watermark.files.map(({ instance, path, hash }) => `${instance}\0${path}\0${hash}`).sort(),
    ]);
  return essence(before) !== essence(after);
}
