import { isDeepStrictEqual } from 'node:util';
import type { Commit, Site } from '../../core/destination.ts';
import { Conflict, Failure } from '../../core/diagnostics.ts';
import { identifier } from '../../core/staging/sql.ts';
import type { Workbench } from '../../core/staging/workbench.ts';
import { ledgerParameters, swapsOf, underSchemaLock } from './bookkeeping.ts';
import { readAdditions } from './catalog/additions.ts';
import { countRows, survey } from './catalog/inspect.ts';
import { type Attempt, writeGrants } from './errors.ts';
import type { Loader } from './loader.ts';
import { dropTemporary } from './review.ts';
import { problemsOf, settingProblems, takenNames, unseenPermissions } from './script/checks.ts';
import { type Script, writeScript } from './script/script.ts';
import { changedMeanwhile, type Shape, written } from './script/shape.ts';
import { withSideTables } from './script/side-tables.ts';
import type { Server } from './server.ts';
import { display, quote } from './sql.ts';
import { swapLedgers } from './transaction.ts';

/** The server would round, pad or replace such values without a word. */
async function checkValuesFit(shape: Shape, { writes }: Commit, workbench: Workbench): Promise<void> {
  for (const { op, columns, rows } of writes) {
    for (const name of op === 'delete' ? [] : columns) {
      const { live, nativeType, definition } = written(shape, name);
      const fits = live?.nativeType === nativeType && !definition?.flag ? live.fits : undefined;
      const value = `r.${identifier(name)}`;
      const misfits =
        fits && (await workbench.count(`${rows} r WHERE NOT (${fits.replaceAll('$value', () => value)})`));
      if (!misfits) continue;
      throw new Failure({
        summary: 'A value does not fit its column',
        detail: `${name} of ${display(shape.storage)} is ${nativeType}, which cannot hold ${misfits} of the values exactly. Nothing was written.`,
        remedy: 'Declare a wider type.',
      });
    }
  }
}

/** One commit: its rows are staged first, so that its transaction is short. */
export class Committer {
  readonly #server: Server;
  readonly #loader: Loader;
  readonly #workbench: Workbench;
  readonly #commit: Commit;
  readonly #temporary: string[] = [];

  constructor(server: Server, loader: Loader, workbench: Workbench, commit: Commit) {
    this.#server = server;
    this.#loader = loader;
    this.#workbench = workbench;
    this.#commit = commit;
  }

  async run(): Promise<Site> {
    const server = this.#server;
    const { name } = this.#commit.definition;
    const unusable = settingProblems(server.settings);
    if (unusable.length > 0) throw new Failure(unusable);
    const attempt: Attempt = { action: `write to ${display(name)}`, grants: writeGrants(name.schema) };
    try {
      return await server.explaining(attempt, async () => {
        const script = await server.retrying(() => this.#stage(), this.#commit.signal);
        await this.#transact(script);
        return this.#describe(script);
      });
    } finally {
      // What cannot be dropped now is cleared by the next apply.
      const drops = dropTemporary(this.#temporary).join('; ');
      if (drops) await server.withSession((session) => session.query(drops)).catch(() => {});
    }
  }

  /** Each try has tables of its own, so that nothing a broken connection still does can reach the next. */
  async #stage(): Promise<Script> {
    const server = this.#server;
    const { signal, onProgress } = this.#commit;
    const database = await server.database();
    const script = withSideTables(
      await writeScript(server, database, this.#commit, server.uniqueName()),
      server.settings,
    );
    const { shape, preparation, staging } = script;
    const problems = [...problemsOf(script, server.settings), ...unseenPermissions(script)];
    if (problems.length > 0) throw new Failure(problems);
    const taken = takenNames(script);
    // The plan found the name free, so the table may well be that of another run of this export.
    if (taken.length > 0) throw new Conflict(taken.map((problem) => ({ ...problem, remedy: 'Plan and apply again.' })));
    await checkValuesFit(shape, this.#commit, this.#workbench);

    const { schema } = shape.storage;
    if (preparation.length > 0) {
      const grants = (user: string): string[] => [
        ...(script.surroundings.objects?.hasSchema(schema) === false ? [`CREATE SCHEMA ${quote(schema)};`] : []),
        ...writeGrants(schema)(user),
      ];
      await server.request({ action: `set up the schema ${schema}`, grants }, (session) =>
        session.runAll(underSchemaLock(database, schema, preparation)),
      );
    }
    this.#temporary.push(...script.temporary);
    let loaded = 0;
    const onRows = (rows: number): void => {
      loaded += rows;
      onProgress?.(loaded);
    };
    for (const step of staging) {
      signal?.throwIfAborted();
      if (typeof step === 'string') await server.withSession((session) => session.query(step));
      else
        await this.#loader.run(step, {
          shape,
          temporary: this.#temporary,
          signal,
          onRows: step.count > 0 ? onRows : undefined,
        });
    }
    return script;
  }

  async #transact({ shape, surroundings, swaps, transaction, record }: Script): Promise<void> {
    const { site, ledger, signal } = this.#commit;
    await swapLedgers(this.#server, swapsOf(shape, ledger), async (session) => {
      // The load may have taken hours, and what a DBA added in that time must not go with the old table.
      const additions = swaps && shape.table && (await readAdditions(session, shape.database.dialect, shape.table));
      if (additions && !isDeepStrictEqual(additions, surroundings.additions)) throw changedMeanwhile(site.name);
      for (const statement of transaction) {
        signal?.throwIfAborted();
        await session.query(statement);
      }
      await session.query(record, ledgerParameters(ledger, shape.view));
      signal?.throwIfAborted();
    });
  }

  /** The site has this commit's ledger even if another has followed it, so that the next commit finds out. */
  async #describe({ shape: { database, table }, surroundings }: Script): Promise<Site> {
    const { definition, ledger, last } = this.#commit;
    const { name } = definition;
    if (last) return { name, ledger };
    return this.#server.request({ action: `read ${display(name)} after its commit` }, async (session) => {
      if (!table || surroundings.objects)
        return { ...(await survey(session, database, [name], 'wanted')).sites[0], name, ledger };
      const counts = await countRows(session, database, [table.id], [{ ...table.storage, id: table.id }]);
      return { name, ledger, table: { ...table, rowCount: counts.get(table.id) ?? ledger.row_count } };
    });
  }
}
