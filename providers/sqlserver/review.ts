import type { Review, TableChange } from '../../core/destination.ts';
import { error, type Problem, warning } from '../../core/diagnostics.ts';
import { isText } from '../../core/schema/column-type.ts';
import { identifier } from '../../core/staging/sql.ts';
import type { Workbench } from '../../core/staging/workbench.ts';
import { beginLocking, swapsOf, underSchemaLock } from './bookkeeping.ts';
import type { Loader } from './loader.ts';
import {
  isVariable,
  leastRowBytes,
  MAX_ROW_BYTES,
  problemsOf,
  settingProblems,
  takenNames,
  tooLarge,
  unindexedKey,
  unseenPermissions,
} from './script/checks.ts';
import { costsOf } from './script/costs.ts';
import { type Script, writeScript } from './script/script.ts';
import type { Shape } from './script/shape.ts';
import { withSideTables } from './script/side-tables.ts';
import type { Server } from './server.ts';
import { display } from './sql.ts';

/** Stands for the part of a staging table's name that is new in each commit. */
const ANY_TOKEN = '000000000000_0';
/** What a long value leaves in its row once it has been moved to a page of its own. */
const POINTER_BYTES = 24;

export const dropTemporary = (tables: readonly string[]): string[] =>
  tables.map((table) => `DROP TABLE IF EXISTS ${table}`);

/** A table of many text columns can be created, and still refuse a row in which too many are filled. */
async function wideRows(shape: Shape, workbench: Workbench): Promise<Problem[]> {
  const { incoming } = shape.change;
  const variable = shape.columns.filter(isVariable);
  const least = leastRowBytes(shape) + 2 + 2 * variable.length;
  if (!incoming || least + POINTER_BYTES * variable.length <= MAX_ROW_BYTES) return [];
  const sizes = variable.flatMap(({ name, definition }) => {
    if (!definition || !incoming.columns.includes(name)) return [];
    const bytes = isText(definition.type) ? `2 * length(${identifier(name)})` : `octet_length(${identifier(name)})`;
    return [`least(coalesce(${bytes}, 0), ${POINTER_BYTES})`];
  });
  const count = await workbench.count(
    `${incoming.rows} r WHERE list_sum([${[least, ...sizes].join(', ')}]) > ${MAX_ROW_BYTES}`,
  );
  const detail = `cannot hold ${count} of the rows: their values need more than the ${MAX_ROW_BYTES} bytes of a row`;
  return count > 0 ? [tooLarge(shape, detail)] : [];
}

function methodOf({ shape, swaps, obstacles }: Script): string[] {
  const table = display(shape.change.site.name);
  if (obstacles.length > 0)
    return [`${table} is changed in place, in one transaction, because ${obstacles.join(', and ')}.`];
  return swaps && shape.table
    ? [`${table} is built anew beside the old table and swapped in, with what others added to it.`]
    : [];
}

export async function review(
  server: Server,
  loader: Loader,
  workbench: Workbench,
  change: TableChange,
): Promise<Review> {
  const unusable = settingProblems(server.settings);
  if (unusable.length > 0) return { costs: {}, statements: [], notes: [], diagnostics: unusable.map(error) };
  const database = await server.database();
  const script = withSideTables(await writeScript(server, database, change, ANY_TOKEN), server.settings);
  const { shape, surroundings, preparation, staging, transaction, record, temporary } = script;
  const steps = await Promise.all(
    staging.map((step) =>
      typeof step === 'string' ? { statements: [step], note: undefined } : loader.describe(step, shape),
    ),
  );
  const errors = [...problemsOf(script, server.settings), ...takenNames(script), ...(await wideRows(shape, workbench))];
  return {
    costs: costsOf(shape, surroundings.additions),
    statements: [
      ...underSchemaLock(database, shape.storage.schema, preparation),
      ...steps.flatMap(({ statements }) => statements),
      ...beginLocking(
        database,
        swapsOf(shape).map(({ name }) => name),
      ),
      ...transaction,
      record,
      'COMMIT',
      ...dropTemporary(temporary),
    ],
    notes: [...methodOf(script), ...new Set(steps.flatMap(({ note }) => note ?? []))],
    diagnostics: [...errors.map(error), ...[...unseenPermissions(script), ...unindexedKey(shape)].map(warning)],
  };
}
