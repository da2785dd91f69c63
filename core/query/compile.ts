import type { Ledger, LiveTable, ReadRequest, Relation } from '../destination.ts';
import type { SystemRole } from '../generated/ledger.ts';
import { tableLabel } from '../plan/export-spec.ts';
import { ticksOf } from '../staging/convert.ts';
import { type Field, Fields, invalidQuery, isTemporal, named, unknownName } from './fields.ts';
import { type Condition, compareTime, matchingOf, parseCondition } from './filters.ts';
import { COUNT, parseAggregate, parseGroup } from './grouping.ts';
import { windowEdge } from './values.ts';

/** A question about one table, in the words of the command line. None of it is SQL. */
export interface Query {
  readonly select?: readonly string[];
  readonly where?: readonly string[];
  /** The column that `since` (inclusive) and `until` (exclusive) apply to. */
  readonly window?: string;
  readonly since?: string;
  readonly until?: string;
  readonly groupBy?: readonly string[];
  readonly aggregates?: readonly string[];
  readonly count?: boolean;
  readonly orderBy?: readonly string[];
  readonly limit?: number;
  readonly includeDeleted?: boolean;
}

export interface CompiledQuery {
  readonly request: ReadRequest;
  readonly outputs: readonly Field[];
  /** Where only the first rows are wanted, the columns that tell them from the others. */
  readonly keys: readonly string[];
  /** A SELECT of `values`, which are SQL over the outputs' own, from the rows that `request` fetched. */
  sql(values: readonly string[], rows: Relation): string;
}

const roleColumn = (ledger: Ledger | undefined, wanted: SystemRole): string | undefined =>
  ledger?.columns.find(({ role }) => role === wanted)?.name;

function liveOnly(fields: Fields, ledger: Ledger | undefined): Condition[] {
  const flag = (role: SystemRole, live: boolean): Condition[] => {
    const name = roleColumn(ledger, role);
    if (name === undefined || !fields.has(name)) return [];
    return [{ sql: `CAST(${fields.get(name).sql} AS BOOLEAN) IS DISTINCT FROM ${!live}` }];
  };
  return [...flag('_deleted', false), ...flag('_active', true)];
}

function windowOf({ window, since, until }: Query, fields: Fields, ledger: Ledger | undefined): Condition[] {
  if (since === undefined && until === undefined) {
    if (window === undefined) return [];
    throw invalidQuery('--window names a column, but no window was given.', 'Add --since or --until.');
  }
  const isTime = (name: string | undefined): boolean => {
    const type = named(fields.columns, name ?? '')?.type;
    return type !== undefined && isTemporal(type);
  };
  const column = window ?? [ledger?.cursor, roleColumn(ledger, '_updatedAt')].find(isTime);
  if (column === undefined) throw invalidQuery('The table has no time of its own.', 'Name a column with --window.');
  const now = Date.now();
  return [
    ...(since === undefined ? [] : [compareTime(fields.get(column), '>=', windowEdge(since, now))]),
    ...(until === undefined ? [] : [compareTime(fields.get(column), '<', windowEdge(until, now))]),
  ];
}

function parseOrder(text: string, outputs: readonly Field[], fields: Fields | undefined): string {
  const isName = named(outputs, text) !== undefined || fields?.has(text);
  const [, stem = text, direction = 'asc'] = isName ? [] : (/^(.*)[: ](asc|desc)$/is.exec(text) ?? []);
  const field = named(outputs, stem) ?? fields?.get(stem);
  if (!field) throw unknownName(stem, outputs, 'The result');
  return `${field.type.kind === 'timestamptz' ? ticksOf(field.sql, field.type) : field.sql} ${direction} NULLS LAST`;
}

export function compileQuery(query: Query, table: LiveTable, ledger: Ledger | undefined): CompiledQuery {
  const fields = new Fields(tableLabel(table.name), table.columns);
  const groups = fields.split(query.groupBy).map((text) => parseGroup(text, fields));
  const aggregates = fields.split(query.aggregates).map((text) => parseAggregate(text, fields));
  if (query.count || (groups.length > 0 && aggregates.length === 0)) aggregates.unshift(COUNT);
  const grouped = aggregates.length > 0;
  if (grouped && query.select) {
    throw invalidQuery('--select picks columns of rows, and this query gives totals.', 'Use --group-by instead.');
  }

  const readable = table.columns.filter(({ type }) => type).map(({ name }) => name);
  const chosen = grouped
    ? [...groups, ...aggregates]
    : (query.select ? fields.split(query.select) : readable).map((name) => fields.get(name));
  const outputs = [...new Map(chosen.map((field) => [field.sql, field])).values()];
  const conditions = [
    ...(query.where ?? []).map((text) => parseCondition(text, fields)),
    ...windowOf(query, fields, ledger),
    ...(query.includeDeleted ? [] : liveOnly(fields, ledger)),
  ];
  // Groups, and rows under a limit, come in the same order every time.
  const keys = query.limit === undefined ? [] : (ledger?.key ?? []).filter((name) => readable.includes(name));
  const order = [
    ...fields.split(query.orderBy).map((text) => parseOrder(text, outputs, grouped ? undefined : fields)),
    ...(grouped ? groups : keys.map((name) => fields.get(name))).map(({ sql }) => sql),
  ];

  const clause = (keyword: string, items: readonly string[], separator = ', '): string =>
    items.length > 0 ? ` ${keyword} ${items.join(separator)}` : '';
  const sqlOf = (items: readonly { sql: string }[]): string[] => items.map(({ sql }) => `(${sql})`);
  const tail =
    clause('WHERE', sqlOf(conditions), ' AND ') +
    clause('GROUP BY', sqlOf(groups)) +
    clause('ORDER BY', order) +
    (query.limit === undefined ? '' : ` LIMIT ${query.limit}`);
  return {
    request: {
      columns: fields.used.size > 0 ? [...fields.used] : readable.slice(0, 1),
      matching: matchingOf(conditions),
      limit: grouped || conditions.length + order.length > 0 ? undefined : query.limit,
    },
    outputs,
    keys: grouped ? [] : keys,
    sql: (values, rows) => `SELECT ${values.join(', ')} FROM ${rows} t${tail}`,
  };
}
