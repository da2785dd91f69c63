import type { ColumnDefinition, Destination, ReadRequest, Relation, Site } from '../destination.ts';
import type { ExistingRows } from '../modes/context.ts';
import type { Shape } from '../plan/shape.ts';
import { type ColumnType, engineType } from '../schema/column-type.ts';
import { ANY_VALUE, readText } from '../schema/reading.ts';
import { widened } from '../staging/convert.ts';
import { columnList, identifier, literal, sameValues } from '../staging/sql.ts';

/** SQL for what the rows already in a table get in a new column. */
export const fillOf = ({ type, fill }: ColumnDefinition): string =>
  fill === undefined
    ? `NULL::${engineType(type)}`
    : readText(literal(fill), { as: type, type, lenient: true }, ANY_VALUE);

function narrowed(rows: Relation, { columns, matching }: ReadRequest): Relation {
  const filter = matching ? `SEMI JOIN ${matching.rows} m ON ${sameValues(matching.columns, 'r', 'm')}` : '';
  return `(SELECT ${columnList(columns, 'r')} FROM ${rows} r ${filter})`;
}

/** Rows that are already in DuckDB, in the table's new shape. */
export function localRows(rows: Relation, count: number, tombstones?: Relation): ExistingRows {
  return {
    count,
    hasTombstones: tombstones !== undefined,
    read: async (request) => narrowed(rows, request),
    tombstones: async () => tombstones,
  };
}

export function noRows(shape: Shape): ExistingRows {
  const nulls = shape.columns.map(({ name, type }) => `NULL::${engineType(type)} AS ${identifier(name)}`);
  return localRows(`(SELECT ${nulls.join(', ')} LIMIT 0)`, 0);
}

/** The destination's rows, fetched on demand and seen through the renames and widenings to come. */
export function liveRows(destination: Destination, site: Site, shape: Shape, hasTombstones: boolean): ExistingRows {
  const { table } = site;
  const byName = new Map(shape.columns.map((column) => [column.name, column]));
  const columnsOf = (names: readonly string[]): Shape['columns'] => names.flatMap((name) => byName.get(name) ?? []);
  return {
    count: table?.rowCount ?? 0,
    hasTombstones,
    tombstones: async (matching) => (hasTombstones ? destination.readTombstones(site, matching) : undefined),
    async read(request) {
      const { matching } = request;
      if (!table?.rowCount || matching?.count === 0) return noRows(shape).read(request);
      const matchColumns = columnsOf(matching?.columns ?? []);
      // Values of a type that the column does not have yet cannot be sent as a filter.
      const pushed = matching && matchColumns.every(({ from, retype }) => from !== undefined && !retype);
      const wanted = pushed
        ? columnsOf(request.columns)
        : columnsOf([...new Set([...request.columns, ...(matching?.columns ?? [])])]);
      const liveNames = wanted.flatMap(({ from }) => from ?? []);
      const filter = matchColumns.map(({ name, from = name }) => `${identifier(name)} AS ${identifier(from)}`);
      const rows = await destination.read(table, {
        columns: liveNames.length > 0 ? liveNames : shape.columns.flatMap(({ from }) => from ?? []).slice(0, 1),
        matching: pushed
          ? {
              columns: matchColumns.map(({ name, from = name }) => from),
              rows: `(SELECT ${filter.join(', ')} FROM ${matching.rows})`,
              count: matching.count,
            }
          : undefined,
      });
      const values = wanted.map((column) => {
        const { name, from, type, prior } = column;
        const value =
          from === undefined ? fillOf(column) : widened(`s.${identifier(from)}`, prior?.live?.type as ColumnType, type);
        return `${value} AS ${identifier(name)}`;
      });
      const shaped = `(SELECT ${values.join(', ')} FROM ${rows} s)`;
      return pushed ? shaped : narrowed(shaped, request);
    },
  };
}
