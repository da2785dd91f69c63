import type { Ledger, WriteShape } from '../destination.ts';
import type { Load } from '../generated/plan.ts';
import { parentField } from '../staging/helper-columns.ts';
import { amount, counted, someOf } from '../words.ts';
import type { Claim } from './claim.ts';
import { ignores, wasEmptied } from './drift.ts';
import { type ExportSpec, isFullRefresh, mergesSnapshots } from './export-spec.ts';
import { type Layout, writtenColumns } from './layout.ts';
import { listOf, parentSpellings } from './parent-fields.ts';
import { steeringFields } from './slots.ts';
import type { Batch } from './watermark.ts';

const DEFAULT_MERGE_LIMIT = 0.5;
/** Below this, a merge is quick whatever its share of the table. */
const LEAST_ROWS_TO_REBUILD = 100_000;

/** Why a load starts again from the first file. */
export type Restart = 'new' | 'missing' | 'emptied' | 'reload' | 'rekeyed' | 'mode' | 'reading';

export const RESTART_REASONS: Readonly<Record<Restart, string>> = {
  new: 'the table is new',
  missing: 'the table is missing',
  emptied: 'the table was emptied',
  reload: 'from the source, for --reload',
  rekeyed: "from the source, since the parent's key, cursor or list changed",
  mode: 'each load is now a full refresh',
  reading: 'the settings that read the files changed',
};

const wasFullRefresh = ({ mode, extraction }: Ledger): boolean =>
  isFullRefresh({ mode, extraction: extraction ?? 'incremental' });

export function restartOf(spec: ExportSpec, { site, ledger }: Claim, reload: boolean): Restart | undefined {
  if (!site.table) return ledger ? 'missing' : 'new';
  if (reload) return 'reload';
  const known = (field: string): boolean | undefined =>
    ledger?.unstored?.some((column) => column.field === parentField(parentSpellings(spec, field)[0]));
  if (spec.parent && ledger && !steeringFields(spec).identifying.every(known)) return 'rekeyed';
  if (ledger?.list !== undefined && ledger.list !== listOf(spec)) return 'rekeyed';
  if (ledger && wasEmptied(ledger, site.table) && !ignores(spec, { kind: 'emptied_table' })) return 'emptied';
  return ledger && isFullRefresh(spec) && !wasFullRefresh(ledger) ? 'mode' : undefined;
}

/** Whether no stored row outlives the load. Snapshots are compared with the table, so that flagged rows carry over. */
export function wipes(spec: ExportSpec, restart: Restart | undefined, due: boolean): boolean {
  if (!due) return false;
  if (restart === 'emptied' || restart === 'rekeyed') return true;
  return !mergesSnapshots(spec) && (restart !== undefined || (isFullRefresh(spec) && !spec.parent));
}

export interface LoadFacts {
  readonly spec: ExportSpec;
  readonly claim: Claim;
  readonly batch: Batch;
  readonly restart?: Restart;
  readonly rows: number;
  readonly deletes: number;
}

/** What the table held that the load cannot bring back. */
export function loadLosses({ spec, claim: { ledger, site, adopting }, batch, restart, rows }: LoadFacts): string[] {
  const stored = site.table?.rowCount ?? 0;
  const clears = isFullRefresh(spec) && rows === 0 && stored > 0 && !spec.settings.allow_empty;
  const discards = restart !== undefined && (restart === 'missing' || wipes(spec, restart, true));
  const incremental = discards && ledger !== undefined && !wasFullRefresh(ledger);
  const losses = [
    clears && `the refresh has no rows, and clears ${counted(stored, 'row')}; allow_empty = true permits that`,
    incremental &&
      batch.gone.length > 0 &&
      `${counted(batch.gone.length, 'consumed file')} cannot be read again: ${someOf(batch.gone.map(({ path }) => path))}`,
    incremental &&
      ledger.irreplaceable &&
      'it had rows that no file explains any more: adopted ones, or those of rewritten files',
    incremental && batch.purged && 'rows whose folders the source has purged do not come back',
    discards &&
      adopting &&
      stored > 0 &&
      spec.mode !== 'replace' &&
      `its ${counted(stored, 'row')} came from elsewhere`,
    restart === 'rekeyed' && mergesSnapshots(spec) && 'flagged rows are dropped',
  ];
  return losses.filter((loss) => typeof loss === 'string');
}

export function exceedsMergeLimit({ spec, claim, rows }: LoadFacts, { strategy }: Load): string | undefined {
  const { merge_limit, progressive } = spec.settings;
  const stored = claim.site.table?.rowCount ?? 0;
  // Most rows of a snapshot are no changes at all.
  if (
    strategy !== 'merge' ||
    isFullRefresh(spec) ||
    progressive ||
    (merge_limit === undefined && rows < LEAST_ROWS_TO_REBUILD)
  )
    return undefined;
  const limit = merge_limit ?? DEFAULT_MERGE_LIMIT;
  return rows > limit * stored ? `${amount(rows)} changes exceed merge_limit, which is ${limit}` : undefined;
}

function strategyOf({ spec, claim, restart }: LoadFacts): Load['strategy'] {
  if (!claim.site.table?.rowCount || (restart !== undefined && restart !== 'mode' && restart !== 'reading'))
    return 'build';
  if (spec.mode === 'append') return 'append';
  if (spec.mode !== 'replace') return 'merge';
  return spec.extraction === 'partition' ? 'partitions' : 'replace';
}

export function describeLoad(facts: LoadFacts, destructive: boolean): Load {
  const { spec, batch, restart, rows, deletes } = facts;
  const fresh = batch.reads.length - batch.rewritten - batch.grown;
  const arrivals = [
    fresh > 0 && counted(fresh, 'new file'),
    batch.rewritten > 0 && counted(batch.rewritten, 'rewritten file'),
    batch.grown > 0 && counted(batch.grown, 'grown file'),
  ];
  const reason = restart
    ? RESTART_REASONS[restart]
    : isFullRefresh(spec)
      ? 'the files changed'
      : arrivals.filter(Boolean).join(', ');
  return { strategy: strategyOf(facts), rows, deletes, files: batch.reads.length, reason, destructive };
}

/** The writes that a load may come to, for a review that precedes working them out. */
export function possibleWrites({ spec, rows, deletes }: LoadFacts, layout: Layout, stored: number): WriteShape[] {
  const { entity, partition, identity } = layout;
  const columns = writtenColumns(layout).map(({ name }) => name);
  const merges = spec.mode !== 'append' && (spec.mode !== 'replace' || spec.keepsDeleted);
  const missing = isFullRefresh(spec) || partition.length > 0 ? stored : Math.min(deletes, stored);
  const removedBy = merges ? entity : partition;
  const writes: WriteShape[] = [
    {
      op: 'delete',
      columns: removedBy,
      match: removedBy,
      count: removedBy.length > 0 && !spec.keepsDeleted ? missing : 0,
    },
    { op: 'update', columns, match: identity, count: merges ? Math.min(rows + missing, stored) : 0 },
    { op: 'insert', columns, match: [], count: rows },
  ];
  return writes.filter(({ count }) => count > 0);
}
