import type { Relation } from '../../../core/destination.ts';
import { createIfMissing, DIGEST_LENGTH, deleteTombstones, ofTable, tombstoneTable } from '../bookkeeping.ts';
import type { Settings } from '../connection.ts';
import { createHeap, type Load, type LoadColumn } from '../load.ts';
import { EXACT_COLLATION, qualified, text } from '../sql.ts';
import type { Script } from './script.ts';
import { stagingTable } from './writes.ts';

/** Tombstones and the DeleteLog, which change in the same transaction as the rows. */

const column = (name: string, type: LoadColumn['type']): LoadColumn => ({ source: name, name, type, nullable: true });

const DIGEST = { ...column('digest', { kind: 'string', length: DIGEST_LENGTH }), collation: EXACT_COLLATION };
const DELETION = [
  column('id', { kind: 'string', length: 64 }),
  column('deleted_at', { kind: 'timestamp', precision: 6 }),
  column('version', { kind: 'int64' }),
];
const DELETE_LOG_COLUMNS =
  'Id BIGINT IDENTITY NOT NULL PRIMARY KEY, EntityName NVARCHAR(64) NULL, RecordId NVARCHAR(64) NULL, SinkDeleteTime DATETIME NULL, VersionNumber BIGINT NULL';

export function withSideTables(script: Script, { delete_log }: Settings): Script {
  const { shape } = script;
  const { tombstones, deletions } = shape.change;
  const { name } = shape.change.definition;
  const [preparation, transaction, loads] = [[...script.preparation], [...script.transaction], [] as Load[]];
  const staged = (purpose: string, columns: LoadColumn[], rows: Relation): string => {
    const table = qualified(stagingTable(shape, purpose));
    loads.push({ table, columns, rows, count: 0 });
    return table;
  };
  const stored = qualified(tombstoneTable(name.schema));
  const remove = (digests: string): string =>
    `DELETE t FROM ${stored} t JOIN ${digests} s ON t.digest = s.digest WHERE t.${ofTable(name)}`;

  if (tombstones?.clear) transaction.push(deleteTombstones(name));
  if (tombstones?.remove) transaction.push(remove(staged('revived', [DIGEST], tombstones.remove)));
  if (tombstones?.put) {
    const put = staged('tombstones', [DIGEST, column('detail', { kind: 'string' })], tombstones.put);
    transaction.push(
      remove(put),
      `INSERT INTO ${stored} (table_name, digest, detail) SELECT ${text(name.table)}, digest, detail FROM ${put}`,
    );
  }
  if (deletions && delete_log) {
    const log = { schema: name.schema, table: `${deletions.tablePrefix ?? ''}DeleteLog` };
    const rows = `(SELECT id::VARCHAR AS id, deleted_at, TRY_CAST(version AS BIGINT) AS version FROM ${deletions.rows} d)`;
    preparation.push(createIfMissing(shape.database, log, DELETE_LOG_COLUMNS));
    transaction.push(
      `INSERT INTO ${qualified(log)} (EntityName, RecordId, SinkDeleteTime, VersionNumber) SELECT ${text(deletions.entity)}, id, deleted_at, version FROM ${staged('deletions', DELETION, rows)}`,
    );
  }
  return {
    ...script,
    preparation,
    staging: [...script.staging, ...loads.flatMap((load) => [createHeap(load, shape.database.dialect), load])],
    transaction,
    temporary: [...script.temporary, ...loads.map(({ table }) => table)],
  };
}
