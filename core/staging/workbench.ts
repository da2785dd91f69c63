import { mkdir, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DuckDBConnection, DuckDBInstance, DuckDBResult } from '@duckdb/node-api';
import { Failure, TEMPORARY_REMEDY } from '../diagnostics.ts';
import { clearLeftovers, temporaryName } from '../leftovers.ts';

/** Each thread holds read buffers and a row group that cannot spill, so more threads would need unbounded memory. */
export const THREADS = Math.min(availableParallelism(), 4);
const MEMORY_MB = 500 + 150 * THREADS;
/** A join takes all that it is allowed before it spills, and would leave none for writing its result. */
const OPERATOR_MEMORY_MB = 200 + 50 * THREADS;

async function connect(instance: DuckDBInstance): Promise<DuckDBConnection> {
  const connection = await instance.connect();
  await connection.run(`SET operator_memory_limit = '${OPERATOR_MEMORY_MB}MB'`);
  return connection;
}

async function makeScratch(): Promise<string> {
  // The room that a killed run took may be what this one needs.
  await clearLeftovers(tmpdir());
  const folder = join(tmpdir(), temporaryName());
  await mkdir(folder, { mode: 0o700 }).catch(({ message }: Error) => {
    const detail = `Could not make a folder in ${tmpdir()} (${message.split(',')[0]}).`;
    throw new Failure({ summary: 'The temporary folder cannot be written', detail, remedy: TEMPORARY_REMEDY });
  });
  return folder;
}

/** DuckDB and a scratch folder for one run. Neither exists until first used, so a run with no rows pays for neither. */
export class Workbench {
  #folder: Promise<string> | undefined;
  #instance: Promise<DuckDBInstance> | undefined;
  readonly #idle: DuckDBConnection[] = [];
  readonly #busy = new Set<DuckDBConnection>();
  #names = 0;

  /** A fresh SQL name, such as `matched_7`. */
  name(purpose: string): string {
    return `${purpose}_${++this.#names}`;
  }

  /** A fresh path in the scratch folder, which is removed on close. */
  async path(suffix: string): Promise<string> {
    return join(await this.#scratch(), `${++this.#names}-${suffix}`);
  }

  /** Starts DuckDB beside other work that a query will follow. That query reports any failure. */
  warmUp(): void {
    this.#instance ??= this.#start();
    this.#instance.catch(() => {});
  }

  /** Runs `work` on a connection of its own, for appenders and streamed results. */
  async withConnection<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    this.#instance ??= this.#start();
    const connection = this.#idle.pop() ?? (await connect(await this.#instance));
    this.#busy.add(connection);
    try {
      const result = await work(connection);
      this.#idle.push(connection);
      return result;
    } catch (thrown) {
      // It may hold a half-read result, which would fail its next query.
      connection.closeSync();
      throw thrown;
    } finally {
      this.#busy.delete(connection);
    }
  }

  async run(sql: string): Promise<void> {
    await this.withConnection((connection) => connection.run(sql));
  }

  /** A small result as JSON values. BIGINT, DECIMAL and times arrive as exact strings. */
  all<Row>(sql: string): Promise<Row[]> {
    return this.withConnection(
      async (connection) => (await connection.runAndReadAll(sql)).getRowObjectsJson() as Row[],
    );
  }

  /** The only row of an aggregate query. */
  async one<Row>(sql: string): Promise<Row> {
    return (await this.all<Row>(sql))[0] as Row;
  }

  async count(relation: string): Promise<number> {
    return Number((await this.one<{ n: string }>(`SELECT count(*) AS n FROM ${relation}`)).n);
  }

  /** Stores a query's result, spilling to disk as needed, and returns the table's name. */
  async materialise(purpose: string, query: string): Promise<string> {
    const table = this.name(purpose);
    await this.run(`CREATE TABLE ${table} AS ${query}`);
    return table;
  }

  stream<T>(query: string, consume: (result: DuckDBResult) => Promise<T>): Promise<T> {
    return this.withConnection(async (connection) => consume(await connection.stream(query)));
  }

  /** Makes every running query throw. */
  interrupt(): void {
    for (const connection of this.#busy) connection.interrupt();
  }

  async close(): Promise<void> {
    this.interrupt();
    for (const connection of this.#idle.splice(0)) connection.closeSync();
    const [instance, folder] = await Promise.allSettled([this.#instance, this.#folder]);
    if (instance.status === 'fulfilled') instance.value?.closeSync();
    if (folder.status === 'fulfilled' && folder.value) await rm(folder.value, { recursive: true, force: true });
    await clearLeftovers(tmpdir());
  }

  #scratch(): Promise<string> {
    this.#folder ??= makeScratch();
    return this.#folder;
  }

  async #start(): Promise<DuckDBInstance> {
    const [{ DuckDBInstance }, spill] = await Promise.all([import('./engine.ts'), this.path('spill')]);
    await mkdir(spill);
    const instance = await DuckDBInstance.create(':memory:', {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      memory_limit: `${MEMORY_MB}MB`,
      threads: String(THREADS),
      temp_directory: spill,
    });
    const connection = await connect(instance);
    await connection.run(`SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'`);
    this.#idle.push(connection);
    return instance;
  }
}
