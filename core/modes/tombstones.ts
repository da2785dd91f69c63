import type { Relation } from '../destination.ts';
import type { Column, Layout } from '../plan/layout.ts';
import { spelledKey } from '../plan/layout.ts';
import { engineType } from '../schema/column-type.ts';
import { ANY_VALUE, readText } from '../schema/reading.ts';
import { canonicalText } from '../staging/convert.ts';
import { SPELLED_KEY } from '../staging/helper-columns.ts';
import { identifier } from '../staging/sql.ts';
import type { ModeContext } from './context.ts';

/**
 * A tombstone remembers the cursor at which a key was deleted, so that an older row cannot revive it. Its digest is
 * that of the spelled key. Its detail is a JSON object of canonical text, which outlives changes of type.
 */

export const DIGEST = `sha256(${SPELLED_KEY})`;

export const textOf = (column: Column | undefined, sql = identifier(column?.name ?? '')): string =>
  column ? canonicalText(sql, column.type) : 'NULL::VARCHAR';

/** SQL for a value in a detail, at a path such as `cursor` or `key[0]`. */
export function recalled(column: Column, path: string): string {
  const text = `(detail ->> '$.${path}')`;
  return readText(text, { as: column.type, type: column.type, lenient: true, cut: true }, ANY_VALUE);
}

/** A query for the tombstones of `deletions`, which are incoming rows. */
export function tombstonesOf({ cursor, key, system, hasInstances }: Layout, deletions: Relation): string {
  const instance = hasInstances ? textOf(system._instance) : 'NULL';
  const detail = `json_object('cursor', ${textOf(cursor)}, 'instance', ${instance}, 'key', [${key.map((column) => textOf(column)).join(', ')}])`;
  return `(SELECT ${DIGEST} AS digest, ${detail}::VARCHAR AS detail FROM ${deletions})`;
}

/** The `detail` of each of `keys` that has a tombstone, beside its `SPELLED_KEY`. */
export async function findTombstones(
  { workbench, existing, layout }: ModeContext,
  keys: Relation,
): Promise<Relation | undefined> {
  const found = layout.cursor && (await existing.tombstones(`(SELECT ${DIGEST} AS digest FROM ${keys})`));
  return (
    found &&
    workbench.materialise(
      'tombstones',
      `SELECT ${SPELLED_KEY}, t.detail FROM ${keys} JOIN ${found} t ON t.digest = ${DIGEST}`,
    )
  );
}

/** The same tombstones for keys that are now spelled otherwise. `instance` is SQL, over `detail`. */
export function respelled(layout: Layout, tombstones: Relation, instance: string): string {
  const parts = layout.key.map((column, index) => `${recalled(column, `key[${index}]`)} AS ${identifier(column.name)}`);
  const cursor =
    layout.cursor && !layout.key.includes(layout.cursor)
      ? [`${recalled(layout.cursor, 'cursor')} AS ${identifier(layout.cursor.name)}`]
      : [];
  const { _instance } = layout.system;
  const named = _instance ? [`${instance}::${engineType(_instance.type)} AS ${identifier(_instance.name)}`] : [];
  const rows = `(SELECT *, ${spelledKey(layout, identifier(_instance?.name ?? ''))} AS ${SPELLED_KEY}
    FROM (SELECT ${[...parts, ...cursor, ...named].join(', ')} FROM ${tombstones}))`;
  return `(SELECT digest, max(detail) AS detail FROM ${tombstonesOf(layout, rows)} WHERE digest IS NOT NULL GROUP BY digest)`;
}
