import { posix } from 'node:path';
import type { Relation } from '../destination.ts';
import { Failure } from '../diagnostics.ts';
import { type ExportSpec, rangeOf } from '../plan/export-spec.ts';
import { type Layout, storedKey, writtenColumns } from '../plan/layout.ts';
import { engineType } from '../schema/column-type.ts';
import { readBool } from '../schema/reading.ts';
import { isInteger } from '../schema/widening.ts';
import { canonicalText } from '../staging/convert.ts';
import { DELETION, FILE, POSITION, SPELLED_KEY } from '../staging/helper-columns.ts';
import type { InputFile } from '../staging/input/model.ts';
import { columnList, identifier } from '../staging/sql.ts';
import { OrderMatters, type Staged } from '../staging/stage.ts';
import type { Workbench } from '../staging/workbench.ts';
import { counted, quoted } from '../words.ts';
import { rankOf } from './context.ts';

const MANY_ROWS = 100_000;
const MAX_KEY_BITS = 2 ** 29;

/** A later delivery in the same load replaces the row's partition. */
export const SUPERSEDED = '" superseded"';

/** A load's staged rows, as the modes see them. */
export interface Incoming {
  /** The staged columns, with `SPELLED_KEY`, `DELETION` and `SUPERSEDED`. */
  readonly rows: Relation;
  readonly count: number;
  readonly deletes: number;
  readonly superseded: number;
  readonly uniqueKeys: boolean;
  readonly highestCursor?: string;
  readonly parquetFiles?: readonly string[];
  locate(position: number): Promise<string>;
}

/** Modes that compare rows by the file that they came from. */
export const needsFile = (spec: ExportSpec): boolean =>
  !spec.parent && (spec.mode === 'history' || (spec.mode === 'replace' && spec.extraction === 'partition'));

function noRows(layout: Layout, staged: Staged): Relation {
  const columns = [
    ...staged.slots.map(({ slot, type }) => ({ name: slot.name, type })),
    ...writtenColumns(layout).slice(layout.data.length),
  ];
  const staging = columns.filter(
    (column) => !('role' in column) || !/^_(active|start|end|lsn|committedAt)$/.test(String(column.role)),
  );
  const nulls = staging.map(({ name, type }) => `NULL::${engineType(type)} AS ${identifier(name)}`);
  return `(SELECT ${[...nulls, `0 AS ${FILE}`, `0::BIGINT AS ${POSITION}`].join(', ')} LIMIT 0)`;
}

/** Under `ready_file` a folder is one delivery, and otherwise each file is. */
function deliveries(spec: ExportSpec, files: readonly InputFile[]): number[] {
  const first = new Map<string, number>();
  return files.map(({ source }, index) => {
    const unit = spec.settings.ready_file ? `${source.instance}/${posix.dirname(source.path)}` : String(index);
    if (!first.has(unit)) first.set(unit, index);
    return first.get(unit) as number;
  });
}

async function withSuperseded(
  workbench: Workbench,
  rows: Relation,
  spec: ExportSpec,
  layout: Layout,
  files: readonly InputFile[],
): Promise<Relation> {
  if (layout.partition.length === 0 || files.length < 2) return `(SELECT *, false AS ${SUPERSEDED} FROM ${rows})`;
  const delivery = `[${deliveries(spec, files).join(', ')}][${FILE} + 1]`;
  const latest = await workbench.materialise(
    'latest',
    `SELECT ${columnList(layout.partition)}, max(${delivery}) AS " last" FROM ${rows} GROUP BY ALL`,
  );
  const on = layout.partition.map((name) => `r.${identifier(name)} IS NOT DISTINCT FROM l.${identifier(name)}`);
  return `(SELECT r.*, ${delivery} < " last" AS ${SUPERSEDED} FROM ${rows} r JOIN ${latest} l ON ${on.join(' AND ')})`;
}

/** Names the first key that two of `rows` share within the same `group`, if there is one. */
export async function refuseDuplicates(
  context: { workbench: Workbench; spec: ExportSpec; incoming: Pick<Incoming, 'locate'> },
  rows: Relation,
  problem: { summary: string; what: string; remedy: string },
  group: readonly string[] = [],
): Promise<void> {
  const [found] = await context.workbench.all<{ key: string; first: string; last: string; keys: string }>(
    `SELECT ${SPELLED_KEY} AS key, min(${POSITION}) AS first, max(${POSITION}) AS last, count(*) OVER () AS keys
      FROM ${rows} GROUP BY ${[SPELLED_KEY, ...group].join(', ')} HAVING count(*) > 1 ORDER BY first LIMIT 1`,
  );
  if (!found) return;
  const [first, last] = [
    await context.incoming.locate(Number(found.first)),
    await context.incoming.locate(Number(found.last)),
  ];
  throw new Failure({
    summary: problem.summary,
    detail: `${first} and ${last} have the same ${problem.what}. ${counted(Number(found.keys), 'key')} ${found.keys === '1' ? 'is' : 'are'} affected.`,
    samples: [`${context.spec.key.join(', ')} = ${quoted(found.key)}`],
    remedy: problem.remedy,
    range: rangeOf(context.spec, 'key'),
  });
}

/** An aggregate that counts distinct keys, and never too many. Two keys with one hash only send the load the careful way. */
async function distinctKeys(
  workbench: Workbench,
  { key, hasInstances }: Layout,
  rows: Relation,
  count: number,
): Promise<string> {
  const columns = hasInstances ? SPELLED_KEY : columnList(key.map(({ name }) => name));
  if (count > MANY_ROWS && !hasInstances && key.length === 1 && key.every(({ type }) => isInteger(type))) {
    // Whole numbers that lie close together need only a bit each.
    const { low, high } = await workbench.one<Record<'low' | 'high', string>>(
      `SELECT min(${columns}) AS low, max(${columns}) AS high FROM ${rows}`,
    );
    if (BigInt(high) - BigInt(low) < Math.min(64 * count, MAX_KEY_BITS))
      return `bit_count(bitstring_agg(${columns}::BIGINT, ${low}, ${high}))`;
  }
  return `count(DISTINCT hash(${columns}))`;
}

export async function describeIncoming(
  workbench: Workbench,
  spec: ExportSpec,
  layout: Layout,
  staged: Staged,
  files: readonly InputFile[],
): Promise<Incoming> {
  const { deletedWhen, cursor, nesting, system } = layout;
  const flagText = deletedWhen && canonicalText(identifier(deletedWhen.name), deletedWhen.type);
  const flag = !flagText
    ? 'false'
    : deletedWhen.type.kind === 'bool'
      ? identifier(deletedWhen.name)
      : readBool(flagText, true);
  const spelled = system._parentId ?? system._id;
  const key = layout.key.length === 0 ? 'NULL::VARCHAR' : spelled ? identifier(spelled.name) : storedKey(layout);
  const marked = `(SELECT *, ${key} AS ${SPELLED_KEY}, coalesce(${flag}, false) AS ${DELETION} FROM ${staged.rows ?? noRows(layout, staged)})`;
  const rows = await withSuperseded(workbench, marked, spec, layout, files);
  const basics = { rows, count: staged.count, parquetFiles: staged.parquetFiles, locate: staged.locate };
  if (staged.count === 0) return { ...basics, deletes: 0, superseded: 0, uniqueKeys: true };

  const newest =
    cursor &&
    (cursor.type.kind === 'timestamptz'
      ? `arg_max(${identifier(cursor.name)}, ${rankOf(cursor)})`
      : `max(${identifier(cursor.name)})`);
  const keys = layout.key.length === 0 || nesting ? '0' : await distinctKeys(workbench, layout, marked, staged.count);
  const found = await workbench.one<Record<string, string | null>>(
    `SELECT count_if(${DELETION}) AS deletes, count_if(${SUPERSEDED}) AS superseded, ${keys} AS keys,
      ${cursor && newest ? canonicalText(newest, cursor.type) : 'NULL'} AS highest,
      ${flagText ? `min(${POSITION}) FILTER (${flag} IS NULL AND trim(${flagText}) <> '')` : 'NULL'} AS unclear FROM ${rows}`,
  );
  const uniqueKeys = layout.key.length === 0 || Number(found.keys) === staged.count;
  if (found.unclear !== null) {
    throw new Failure({
      summary: 'A deletion flag is neither true nor false',
      detail: `${await staged.locate(Number(found.unclear))}: ${quoted(spec.settings.deleted_when ?? '')} must be true or false, 1 or 0, yes or no, or empty.`,
      remedy: 'Correct the file, or name another field in deleted_when.',
      range: rangeOf(spec, 'deleted_when'),
    });
  }
  if (staged.shuffled && !uniqueKeys) {
    // Order only settles ties, and a cursor may leave none.
    const ranked = cursor && !nesting && spec.mode !== 'replace' && spec.mode !== 'append';
    const versions =
      ranked &&
      (await workbench.count(
        `(SELECT DISTINCT hash(${SPELLED_KEY}, ${rankOf(cursor)}) FROM ${marked} WHERE ${identifier(cursor.name)} IS NOT NULL)`,
      ));
    if (versions !== staged.count) throw new OrderMatters();
  }
  return {
    ...basics,
    deletes: Number(found.deletes),
    superseded: Number(found.superseded),
    uniqueKeys,
    highestCursor: found.highest ?? undefined,
  };
}
