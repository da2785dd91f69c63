import type { LiveTable, ReadRequest, Relation } from '../destination.ts';
import { Failure } from '../diagnostics.ts';
import { exportId } from '../plan/address.ts';
import { formatType } from '../schema/column-type.ts';
import type { ExportLabel, Session } from '../session.ts';
import { canonicalText } from '../staging/convert.ts';
import { identifier } from '../staging/sql.ts';
import { type SurveyedExport, survey } from '../survey.ts';
import { type CompiledQuery, compileQuery, type Query } from './compile.ts';
import { prepareDownload } from './download.ts';
import { invalidQuery } from './fields.ts';

const DEFAULT_LIMIT = 100;
const MAX_LIMIT = 100_000;
/** Below this, reading every row whole costs less than a second read. */
const ROWS_PER_WANTED_ROW = 100;

export interface QueryResult extends ExportLabel {
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  /** Canonical text, so that no value is rounded on its way to the reader. */
  readonly rows: readonly (readonly (string | null)[])[];
  /** Whether rows beyond the limit were left out. */
  readonly truncated: boolean;
}

export interface Download extends ExportLabel {
  readonly file: string;
  readonly row_count: number;
}

async function fetchRows(
  session: Session,
  address: string,
  query: Query,
): Promise<{ label: ExportLabel; compiled: CompiledQuery; rows: Relation }> {
  const { exports, diagnostics } = await survey(session, { targets: [address] });
  // A dataset's address also covers its nested datasets, which are not what was meant.
  const exact = exports.filter(({ label }) => [`dataset.${label.dataset}`, exportId(label)].includes(address));
  const [only, ...others] = exact.length > 0 ? exact : exports;
  // An export that could not be surveyed may be the one that was meant, so no other answers in its place.
  const failures = diagnostics.filter(({ severity }) => severity === 'error' || !only);
  if (failures.length > 0) throw new Failure(failures.map(({ severity: _, ...problem }) => problem));
  if (!only) throw invalidQuery(`There is no export at ${address}.`, 'Run "sinkform state list" to see them.');
  if (others.length > 0) {
    const addresses = [only, ...others].slice(0, 10).map(({ label }) => `\n  ${exportId(label)}`);
    throw invalidQuery(`${address} names ${others.length + 1} exports.`, `Name one, such as:${addresses.join('')}`);
  }
  const { label, site, target } = only;
  if (!site.table) {
    throw invalidQuery(`${label.table} does not exist in ${label.destination}.`, 'Run "sinkform apply" first.');
  }
  const compiled = compileQuery(query, site.table, site.ledger);
  const { dataset, table } = label;
  return {
    label: { dataset, destination: label.destination, table },
    compiled,
    rows: await target.destination.read(site.table, await narrowed(session, only, site.table, query, compiled)),
  };
}

/** The first rows of a large table are found by the few columns that pick them, and only those rows are fetched whole. */
async function narrowed(
  { workbench }: Session,
  { target, site }: SurveyedExport,
  table: LiveTable,
  query: Query,
  { request, keys }: CompiledQuery,
): Promise<ReadRequest> {
  if (keys.length === 0 || request.matching || table.rowCount < ROWS_PER_WANTED_ROW * (query.limit ?? 0))
    return request;
  const first = compileQuery({ ...query, select: keys }, table, site.ledger);
  if (2 * first.request.columns.length > request.columns.length) return request;
  const picked = first.sql(keys.map(identifier), await target.destination.read(table, first.request));
  const rows = await workbench.materialise('first', `SELECT DISTINCT * FROM (${picked})`);
  return { ...request, matching: { columns: keys, rows, count: await workbench.count(rows) } };
}

export async function runQuery(session: Session, address: string, query: Query): Promise<QueryResult> {
  const { limit = DEFAULT_LIMIT } = query;
  if (limit > MAX_LIMIT) throw invalidQuery('At most 100,000 rows are printed.', 'Use --download for more.');
  const { label, compiled, rows } = await fetchRows(session, address, { ...query, limit: limit + 1 });
  const values = compiled.outputs.map(({ sql, type }) => canonicalText(sql, type));
  const found = await session.workbench.all<{ cells: (string | null)[] }>(
    compiled.sql([`[${values.join(', ')}] AS cells`], rows),
  );
  return {
    ...label,
    columns: compiled.outputs.map(({ name, type }) => ({ name, type: formatType(type) })),
    rows: found.slice(0, limit).map(({ cells }) => cells),
    truncated: found.length > limit,
  };
}

/** Writes every row of the result to a new file, in the format that its extension names. */
export async function downloadQuery(session: Session, address: string, query: Query, file: string): Promise<Download> {
  const write = prepareDownload(file);
  const { label, compiled, rows } = await fetchRows(session, address, query);
  return { ...label, file, row_count: await write(compiled, rows, session.workbench) };
}
