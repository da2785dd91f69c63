import type { ReadRequest, Relation, Site, TableName } from '../../core/destination.ts';
import { Failure } from '../../core/diagnostics.ts';
import { type ColumnType, engineType } from '../../core/schema/column-type.ts';
import { identifier } from '../../core/staging/sql.ts';
import type { Workbench } from '../../core/staging/workbench.ts';
import { DIGEST_LENGTH, ofTable, tombstoneTable } from './bookkeeping.ts';
import type { SqlTable } from './catalog/tables.ts';
import { readGrants } from './errors.ts';
import { createHeap, type Load, loadOn, stagedName } from './load.ts';
import { type Compared, exactlyEqual, inOwnType } from './script/matching.ts';
import type { Server } from './server.ts';
import { display, EXACT_COLLATION, qualified, quote } from './sql.ts';
import { wireOf } from './tds/wire.ts';
import { boundedLength, timeScale, utf16Length } from './types.ts';

type Column = Compared & { readonly name: string };

interface Query {
  readonly table: TableName;
  readonly columns: readonly Column[];
  readonly condition?: string;
  readonly limit?: number;
  readonly matching?: { readonly columns: readonly Column[]; readonly rows: Relation };
}

/** The rows to match, less those with a text too long to be in the table. */
function matchingLoad({ columns, rows }: NonNullable<Query['matching']>, table: string): Load {
  const shortEnough = columns.flatMap(({ name, type }) => {
    const [value, length] = [identifier(name), boundedLength(type)];
    return length
      ? [`CASE WHEN strlen(${value}) > ${length} THEN ${utf16Length(value)} <= ${length} ELSE true END`]
      : [];
  });
  return {
    table,
    columns: columns.map(({ name, type, collation }, index) => ({
      source: name,
      name: stagedName(index),
      type,
      collation,
      nullable: true,
    })),
    rows: `(SELECT * FROM ${rows} m WHERE ${shortEnough.join(' AND ') || 'true'})`,
    count: 0,
  };
}

async function fetchRows(
  server: Server,
  workbench: Workbench,
  { table, columns, condition, matching, limit }: Query,
): Promise<Relation> {
  const [{ dialect }, { RowDecoder }] = await Promise.all([server.database(), import('./tds/row-decoder.ts')]);
  const wires = columns.map(({ type }) => wireOf(type, { scale: timeScale(type, dialect) }));
  const partNames = wires.map(({ parts }, column) => parts.map((_, part) => `p${column}_${part}`));
  const declared = wires.flatMap(({ parts }, column) =>
    parts.map((part, index) => `${partNames[column]?.[index]} ${part.engineType}`),
  );
  const values = columns.map(
    (column, index) => `${inOwnType(`t.${quote(column.name)}`, column, dialect)} AS ${stagedName(index)}`,
  );
  const received = workbench.name('received');

  await server.request({ action: `read ${display(table)}`, grants: readGrants(table.schema) }, async (session) => {
    const conditions = condition ? [condition] : [];
    const load = matching && matchingLoad(matching, `#matching_${server.uniqueName()}`);
    if (load) {
      await session.query(createHeap(load, dialect));
      await loadOn(session, load, { dialect, workbench });
      const equal = matching.columns.map((column, index) =>
        exactlyEqual(`t.${quote(column.name)}`, `m.${stagedName(index)}`, column, dialect),
      );
      conditions.push(`EXISTS (SELECT 1 FROM ${load.table} m WHERE ${equal.join(' AND ')})`);
    }
    const select = `SELECT ${limit === undefined ? '' : `TOP (${limit}) `}${values.join(', ')} FROM ${qualified(table)} t${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}`;
    await workbench.withConnection(async (connection) => {
      await connection.run(`CREATE OR REPLACE TABLE ${received} (${declared.join(', ')})`);
      const appender = await connection.createAppender(received);
      try {
        const decoder = new RowDecoder(wires, appender);
        await session.queryRaw(select, (reply) => decoder.takeRows(reply));
      } finally {
        appender.closeSync();
      }
    });
    if (load) await session.query(`DROP TABLE ${load.table}`);
  });
  const joined = columns.map(
    ({ name }, index) => `${wires[index]?.join(partNames[index] ?? [])} AS ${identifier(name)}`,
  );
  return `(SELECT ${joined.join(', ')} FROM ${received})`;
}

const noRows = (columns: readonly { name: string; type: ColumnType }[]): Relation =>
  `(SELECT ${columns.map(({ name, type }) => `NULL::${engineType(type)} AS ${identifier(name)}`).join(', ')} WHERE false)`;

export async function readTable(
  server: Server,
  workbench: Workbench,
  table: SqlTable,
  request: ReadRequest,
): Promise<Relation> {
  const { fold } = await server.database();
  const byName = new Map(table.columns.map((column) => [fold(column.name), column]));
  const columnOf = (name: string): Column => {
    const column = byName.get(fold(name));
    if (column?.type) return { ...column, name, type: column.type };
    throw new Failure({
      summary: 'A column cannot be read',
      detail: `${display(table.name)} has ${column ? `${name} as ${column.nativeType}, which sinkform does not read` : `no column ${name}`}.`,
      remedy: 'Leave the column out, or change its type in the database.',
    });
  };
  const columns = request.columns.map(columnOf);
  if (request.matching?.count === 0) return noRows(columns);
  const matching = request.matching && { columns: request.matching.columns.map(columnOf), rows: request.matching.rows };
  return fetchRows(server, workbench, { table: table.storage, columns, matching, limit: request.limit });
}

const DIGEST: Column = {
  name: 'digest',
  nativeType: `NVARCHAR(${DIGEST_LENGTH})`,
  type: { kind: 'string', length: DIGEST_LENGTH },
  collation: EXACT_COLLATION,
  nullable: false,
};
const DETAIL: Column = { name: 'detail', nativeType: 'NVARCHAR(MAX)', type: { kind: 'string' }, nullable: true };

export async function readTombstones(
  server: Server,
  workbench: Workbench,
  { name, ledger }: Site,
  rows?: Relation,
): Promise<Relation> {
  const columns = [DIGEST, DETAIL];
  if (!ledger) return noRows(columns);
  const matching = rows === undefined ? undefined : { columns: [DIGEST], rows };
  return fetchRows(server, workbench, {
    table: tombstoneTable(name.schema),
    columns,
    condition: `t.${ofTable(name)}`,
    matching,
  });
}
