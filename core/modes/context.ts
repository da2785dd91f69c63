import type { ReadRequest, Relation, TableChange, Write } from '../destination.ts';
import type { Counts } from '../generated/plan.ts';
import type { ExportSpec } from '../plan/export-spec.ts';
import type { Column, Layout } from '../plan/layout.ts';
import { engineType } from '../schema/column-type.ts';
import { ticksOf } from '../staging/convert.ts';
import { identifier } from '../staging/sql.ts';
import type { Workbench } from '../staging/workbench.ts';
import type { Incoming } from './incoming.ts';
import { instantAs } from './system-values.ts';

/** The rows that a load starts from, under the names and types that the table is about to have. */
export interface ExistingRows {
  readonly count: number;
  readonly hasTombstones: boolean;
  read(request: ReadRequest): Promise<Relation>;
  /** Has `digest` and `detail`. Undefined where there are none. */
  tombstones(matching: Relation): Promise<Relation | undefined>;
}

export interface ModeContext {
  readonly spec: ExportSpec;
  readonly layout: Layout;
  readonly workbench: Workbench;
  readonly incoming: Incoming;
  readonly existing: ExistingRows;
  /** The `_updatedAt` of rows that change. */
  readonly stamp: Date;
  /** The load replaces what it finds, so that no stored cursor outranks it. */
  readonly authoritative: boolean;
}

export interface CoreWrite extends Write {
  /** For a delete whose `match` picks more than one row each: how many it picks in all. */
  readonly removes?: number;
}

/** What a mode makes of a load. Each write's rows also have `SPELLED_KEY` or, without a key, `POSITION`. */
export interface ChangeSet {
  readonly writes: readonly CoreWrite[];
  readonly tombstones?: TableChange['tombstones'];
  readonly deletions?: Relation;
  readonly counts: Counts;
}

/** What a change set writes beside the table's rows. */
export const sideWrites = (
  { dataset, source }: ExportSpec,
  { tombstones, deletions: rows }: Pick<ChangeSet, 'tombstones' | 'deletions'>,
): Pick<TableChange, 'tombstones' | 'deletions'> => ({
  tombstones,
  deletions: rows === undefined ? undefined : { entity: dataset, rows, tablePrefix: source.settings.table_prefix },
});

export const NO_CHANGES: ChangeSet = { writes: [], counts: { inserted: 0, updated: 0, deleted: 0 } };

export const rowDelta = (writes: readonly CoreWrite[]): number =>
  writes.reduce(
    (sum, { op, count, removes = count }) => sum + (op === 'insert' ? count : op === 'delete' ? -removes : 0),
    0,
  );

export const namesOf = (columns: readonly (Column | undefined)[]): string[] =>
  columns.flatMap((column) => column?.name ?? []);

/** Stores a write's rows. A write without rows is no write. */
export async function write(
  workbench: Workbench,
  shape: Pick<Write, 'op' | 'columns' | 'match'>,
  query: string,
): Promise<CoreWrite[]> {
  const rows = await workbench.materialise(shape.op, query);
  const count = await workbench.count(rows);
  return count > 0 ? [{ ...shape, rows, count }] : [];
}

export const countOf = (writes: readonly CoreWrite[]): number => writes.reduce((sum, { count }) => sum + count, 0);

/** SQL that orders like the cursor. Without one, everything ties. */
export function rankOf(cursor: Column | undefined, sql = identifier(cursor?.name ?? '')): string {
  if (!cursor) return 'NULL::INTEGER';
  return cursor.type.kind === 'timestamptz' ? ticksOf(sql, cursor.type) : sql;
}

/** NULL is oldest. */
export const notOlder = (rank: string, than: string): string =>
  `(${than} IS NULL OR coalesce(${rank} >= ${than}, false))`;

export const isSet = (flag: Column | undefined, prefix = ''): string =>
  flag ? `coalesce(${prefix}${identifier(flag.name)}::INTEGER <> 0, false)` : 'false';

/** Select-list items that set these columns, where the table has them. */
export function setting(...values: readonly (readonly [Column | undefined, string])[]): string[] {
  return values.flatMap(([column, sql]) =>
    column ? `CAST(${sql} AS ${engineType(column.type)}) AS ${identifier(column.name)}` : [],
  );
}

export function touching({ layout: { system }, stamp }: ModeContext): string[] {
  return system._updatedAt ? setting([system._updatedAt, instantAs(stamp, system._updatedAt.type)]) : [];
}

export const allSame = (columns: readonly string[], left: string, right: string): string =>
  [
    'true',
    ...columns.map((name) => `${left}.${identifier(name)} IS NOT DISTINCT FROM ${right}.${identifier(name)}`),
  ].join(' AND ');
