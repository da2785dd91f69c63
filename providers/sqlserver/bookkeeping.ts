import { createHash } from 'node:crypto';
import type { Ledger, Site, TableName } from '../../core/destination.ts';
import { Conflict, type Problem } from '../../core/diagnostics.ts';
import { type Shape, sameTable } from './script/shape.ts';
import { type Database, tableKey } from './server.ts';
import { display, EXACT_COLLATION, OWN_PREFIX, qualified, quote, text, transactionLock } from './sql.ts';
import type { Session } from './tds/session.ts';

/** The two tables that sinkform keeps in each schema that it exports to. */

export const ledgerTable = (schema: string): TableName => ({ schema, table: `${OWN_PREFIX}ledger` });
export const tombstoneTable = (schema: string): TableName => ({ schema, table: `${OWN_PREFIX}tombstones` });

export const DIGEST_LENGTH = 64;

const LEDGER_COLUMNS = `table_name NVARCHAR(128) NOT NULL PRIMARY KEY, serial BIGINT NOT NULL, commit_id NVARCHAR(200) NOT NULL, view_sql NVARCHAR(MAX) NULL, ledger NVARCHAR(MAX) NOT NULL`;
const TOMBSTONE_COLUMNS = `table_name NVARCHAR(128) NOT NULL, digest NVARCHAR(${DIGEST_LENGTH}) COLLATE ${EXACT_COLLATION} NOT NULL, detail NVARCHAR(MAX) NULL, PRIMARY KEY (table_name, digest)`;

export const ofTable = ({ table }: TableName): string => `table_name = ${text(table)}`;

const lockOn = (database: Database, name: TableName): string =>
  transactionLock(`sinkform ${createHash('sha256').update(tableKey(database, name)).digest('hex')}`);

export function beginLocking(database: Database, names: readonly TableName[]): string[] {
  const [first, ...others] = [...new Set(names.map((name) => lockOn(database, name)))].sort();
  return [`BEGIN TRANSACTION; ${first ?? ''}`, ...others];
}

export function createIfMissing({ dialect }: Database, name: TableName, columns: string): string {
  const found = `SELECT 1 FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id WHERE s.name = ${text(name.schema)} AND t.name = ${text(dialect.storedName(name.table))}`;
  return `IF NOT EXISTS (${found}) CREATE TABLE ${qualified(name)} (${columns})`;
}

export const createSchema = (schema: string): string =>
  `IF NOT EXISTS (SELECT 1 FROM sys.schemas WHERE name = ${text(schema)}) EXEC (${text(`CREATE SCHEMA ${quote(schema)}`)})`;

export const createBookkeeping = (database: Database, schema: string): string[] => [
  createIfMissing(database, ledgerTable(schema), LEDGER_COLUMNS),
  createIfMissing(database, tombstoneTable(schema), TOMBSTONE_COLUMNS),
];

/** For statements that create what a schema lacks, while no other run does. */
export const underSchemaLock = (database: Database, schema: string, statements: readonly string[]): string[] =>
  statements.length > 0 ? [...beginLocking(database, [ledgerTable(schema)]), ...statements, 'COMMIT'] : [];

export const deleteLedger = (name: TableName): string =>
  `DELETE FROM ${qualified(ledgerTable(name.schema))} WHERE ${ofTable(name)}`;

export const deleteTombstones = (name: TableName): string =>
  `DELETE FROM ${qualified(tombstoneTable(name.schema))} WHERE ${ofTable(name)}`;

export const insertLedger = ({ schema, table }: TableName): string =>
  `INSERT INTO ${qualified(ledgerTable(schema))} (table_name, serial, commit_id, view_sql, ledger) VALUES (${text(table)}, @serial, @commit_id, @view_sql, @ledger)`;

export const updateLedger = (name: TableName, withView: boolean): string =>
  `UPDATE ${qualified(ledgerTable(name.schema))} SET serial = @serial, commit_id = @commit_id, ${withView ? 'view_sql = @view_sql, ' : ''}ledger = @ledger WHERE ${ofTable(name)}`;

export const ledgerParameters = (ledger: Ledger, view?: string): Record<string, string | null> => ({
  serial: String(ledger.serial),
  commit_id: ledger.commit_id,
  view_sql: view ?? null,
  ledger: JSON.stringify(ledger),
});

/** A ledger's expected value before a transaction, and its value after. */
export interface Swap extends Pick<Site, 'name' | 'ledger'> {
  readonly next?: Ledger;
}

/** The ledgers that a commit changes. One that moves has two places. */
export function swapsOf(shape: Shape, next?: Ledger): Swap[] {
  const { site, definition } = shape.change;
  const { name } = definition;
  return site.ledger && !sameTable(shape, site.name, name)
    ? [
        { name: site.name, ledger: site.ledger },
        { name, next },
      ]
    : [{ name, next, ledger: site.ledger }];
}

export const unknownOutcome = (reason: string): Problem => ({
  summary: 'The outcome of a commit is not known',
  detail: `The connection was lost during COMMIT, and ${reason}.`,
  remedy: 'Apply again. The ledger tells whether the rows arrived, and none is loaded twice.',
});

/**
 * Begins a transaction in which no other run can change these ledgers. Returns false, with no transaction open, if
 * they already are what it would make them: an earlier try committed, and its reply was lost.
 */
export async function beginSwap(
  session: Session,
  database: Database,
  swaps: readonly Swap[],
  isRetry: boolean,
): Promise<boolean> {
  await session.runAll(
    beginLocking(
      database,
      swaps.map(({ name }) => name),
    ),
  );
  const queries = swaps.map(
    ({ name }) => `SELECT serial, commit_id FROM ${qualified(ledgerTable(name.schema))} WHERE ${ofTable(name)}`,
  );
  const stored = swaps.length ? await session.query<{ serial: string; commit_id: string }[][]>(queries.join('; ')) : [];
  const holds = (index: number, ledger?: Ledger): boolean =>
    stored[index]?.[0]?.commit_id === ledger?.commit_id && stored[index]?.[0]?.serial === ledger?.serial.toString();
  const lost = swaps.find(({ ledger }, index) => !holds(index, ledger));
  if (!lost) return true;
  await session.query('ROLLBACK');
  if (isRetry && swaps.every(({ next }, index) => holds(index, next))) return false;
  if (isRetry) throw new Conflict(unknownOutcome('another apply has committed since'));
  throw new Conflict({
    summary: 'Another apply committed first',
    detail: `The ledger of ${display(lost.name)} changed after it was read. Nothing was written.`,
    remedy: 'Plan and apply again.',
  });
}
