import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { createOneLake } from '../support/onelake-place.ts';
import { sqlServerPlace } from '../support/sqlserver-place.ts';
import { dataFile, first, scattered, standard } from './data.ts';
import { dataset, deliver, LAKE, SOURCE } from './measure.ts';

/** Shapes that nothing was tuned for. */

export const ONLY = new RegExp(process.env.SINKFORM_BENCH_ONLY ?? '');
const LATENCY_MS = 50;
const ROWS = 200_000;
export const KEYED = ['key = ["id"]', 'cursor = "modified_at"'];

const withColumns = (columns) => (ids, version) => `SELECT *, ${columns} FROM (${standard(ids, version)})`;
const manyColumns = Array.from({ length: 288 }, (_, n) =>
  n % 2 ? `(hash(id, ${n}) % 1000)::INT AS c${n}` : `'v' || hash(id, ${n}) % 100 AS c${n}`,
);

/** Two deliveries: all rows, then 1% of them changed. A snapshot's second delivery is whole. */
function generated(name, settings, { rows = ROWS, format = 'csv', table = standard, snapshot = false } = {}) {
  const changes = table(scattered(rows), 1);
  const second = snapshot
    ? `FROM (${table(`${first(rows)} EXCEPT ${scattered(rows)}`, 0)}) UNION ALL ${changes}`
    : changes;
  const delivery = (day, sql) => async (folder) =>
    deliver(folder, `t/${day}.${format}`, await dataFile(`${name.replace(/\W+/g, '-')}-${day}.${format}`, sql));
  return { name, blocks: dataset('t', ...settings), days: [delivery(1, table(first(rows), 0)), delivery(2, second)] };
}

const smallFiles = (pathsOf) =>
  [1, 2].map((day) => (folder) => {
    for (const [index, path] of pathsOf(day).entries()) {
      mkdirSync(dirname(join(folder, 'data', path)), { recursive: true });
      writeFileSync(join(folder, 'data', path), `id,name,day\n${index},row ${index},${day}\n`);
    }
  });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const SHAPES = [
  generated('100 rows', KEYED, { rows: 100 }),
  generated('upsert', KEYED),
  generated('upsert, JSON Lines', KEYED, { format: 'jsonl' }),
  generated('upsert, JSON array', KEYED, { format: 'json' }),
  generated('upsert, Parquet', KEYED, { format: 'parquet' }),
  generated('upsert, gzip', KEYED, { format: 'csv.gz' }),
  generated('append', ['mode = "append"']),
  generated('replace', ['snapshot = "latest"'], { snapshot: true }),
  generated('partitions', ['mode = "replace"', 'partition_by = ["ordered_on"]']),
  generated('soft_delete', ['mode = "soft_delete"', 'key = ["id"]', 'snapshot = "latest"'], { snapshot: true }),
  generated('history', ['mode = "history"', ...KEYED]),
  generated('replica', ['mode = "replica"', ...KEYED, 'deleted_when = "is_gift"', 'commit_time = "ordered_on"']),
  generated('nested', [...KEYED, 'nested "lines" { field = "lines" }'], {
    format: 'jsonl',
    table: withColumns(`[{sku: name, n: quantity}, {sku: email, n: 1}] AS lines`),
  }),
  generated('GUID key', ['key = ["guid"]'], { table: withColumns('md5(id::VARCHAR)::UUID AS guid') }),
  generated('composite key', ['key = ["country", "ordered_on", "id"]']),
  generated('300 columns, 20,000 rows', KEYED, { rows: 20_000, table: withColumns(manyColumns) }),
  generated('10 kB texts, 10,000 rows', KEYED, {
    rows: 10_000,
    table: withColumns(`repeat(md5(id::VARCHAR), 320) AS body`),
  }),
  {
    name: '10,000 files',
    blocks: dataset('t', 'mode = "append"'),
    days: smallFiles((day) => times(day === 1 ? 10_000 : 1, (n) => `t/${day}-${n}.csv`)),
  },
  {
    name: '500 datasets',
    blocks: times(500, (n) => dataset(`t${n || ''}`, 'key = ["id"]')).join(''),
    days: smallFiles((day) => times(day === 1 ? 500 : 5, (n) => `t${n || ''}/${day}.csv`)),
  },
  generated('1,000 commits of one row', [...KEYED, 'progressive = true', 'chunk_rows = 1'], { rows: 1000 }),
  { ...generated('upsert', KEYED), name: `upsert, ${LATENCY_MS} ms away`, distant: true },
];

/** Delays each direction by half the round trip. */
async function delayed(server) {
  const [host, port] = server.split(',');
  const proxy = createServer((client) => {
    const upstream = connect({ host, port: Number(port), noDelay: true });
    for (const [from, to] of [
      [client.setNoDelay(), upstream],
      [upstream, client],
    ]) {
      from.on('data', (chunk) => setTimeout(() => to.write(chunk), LATENCY_MS / 2));
      from.on('close', () => setTimeout(() => to.destroy(), LATENCY_MS)).on('error', () => {});
    }
  });
  await new Promise<void>((listening) => proxy.listen(0, '127.0.0.1', listening).unref());
  return `127.0.0.1,${(proxy.address() as any).port}`;
}

export const DESTINATIONS = {
  async Lakehouse(distant) {
    if (!distant) return { hcl: LAKE() + SOURCE(), dispose() {} };
    const place = await createOneLake();
    Object.assign(process.env, place.azure.env);
    place.azure.proxy.latencyMs = LATENCY_MS;
    return { hcl: place.hcl('dest') + SOURCE(), dispose: place.dispose };
  },
  async 'SQL Server'(distant) {
    const place = await sqlServerPlace.create();
    const server = place.settings.server as string;
    return {
      hcl: place.hcl('dest').replace(server, distant ? await delayed(server) : server) + SOURCE(place.schema),
      dispose: place.dispose,
    };
  },
};
