import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deltaRows } from '../support/delta-rs.ts';

import { runSql, sqlServerPlace } from '../support/sqlserver-place.ts';
import { dataFile, first, query, scattered, standard } from './data.ts';
import {
  apply,
  dataset,
  deliver,
  expectSame,
  freshFolder,
  LAKE,
  PEER_PYTHON,
  ROUNDS,
  ratioRow,
  SOURCE,
  settle,
  sinkform,
  timed,
  warm,
} from './measure.ts';
import { KEYED } from './shapes.ts';

const TOTALS = 'count(*) AS n, sum(CAST(quantity AS BIGINT)) AS quantity, count(note) AS notes';

/** What a table must add up to after the first load, and after the merge. */
async function totalsOf(rows) {
  const merged = `SELECT * FROM (${standard(`${first(rows)} EXCEPT ${scattered(rows)}`)}) UNION ALL ${standard(scattered(rows), 1)}`;
  const [[loaded], [changed]] = [
    await query(`SELECT ${TOTALS} FROM (${standard(first(rows))})`),
    await query(`SELECT ${TOTALS} FROM (${merged})`),
  ];
  return { loaded, changed };
}

export async function checkDelta(path, expected) {
  const [found] = await deltaRows(path, `SELECT ${TOTALS.replace('count(note)', "count(nullif(note, ''))")} FROM t`);
  expectSame(path, Object.values(found), expected);
}

export async function lakehouseRows(rows = 3_000_000) {
  const [csv, jsonl] = [
    await dataFile(`${rows}.csv`, standard(first(rows))),
    await dataFile(`${rows}.jsonl`, standard(first(rows))),
  ];
  const changes = await dataFile(`${rows}-changes.csv`, standard(scattered(rows), 1));
  const { loaded, changed } = await totalsOf(rows);
  const pairs = { csv: [], jsonl: [], merge: [], vectors: [] };
  const tableIn = (folder) => join(folder, 'lakehouse/Tables/dbo/t');

  async function ours(folder, name, file, expected) {
    deliver(folder, `t/${name}`, file);
    await settle();
    await warm(file);
    const result = await apply(folder);
    await checkDelta(tableIn(folder), expected);
    return result;
  }
  async function theirs(folder, action, file, expected) {
    await settle();
    await warm(file);
    const result = await timed(PEER_PYTHON, 'test/bench/delta_peer.py', action, file, join(folder, 't'));
    await checkDelta(join(folder, 't'), expected);
    return result;
  }
  const project = (extra = '') => freshFolder('ours', LAKE(extra) + SOURCE() + dataset('t', ...KEYED));

  for (let round = 0; round < ROUNDS; round++) {
    pairs.jsonl.push([
      await ours(project(), '1.jsonl', jsonl, loaded),
      await theirs(freshFolder('peer'), 'load', jsonl, loaded),
    ]);
    const [folder, peer] = [project(), freshFolder('peer')];
    pairs.csv.push([await ours(folder, '1.csv', csv, loaded), await theirs(peer, 'load', csv, loaded)]);
    const merges = [await ours(folder, '2.csv', changes, changed), await theirs(peer, 'merge', changes, changed)];
    pairs.merge.push(merges);
    const vectors = project('deletion_vectors = true');
    await ours(vectors, '1.csv', csv, loaded);
    pairs.vectors.push([await ours(vectors, '2.csv', changes, changed), merges[1]]);
  }
  return [
    ratioRow('First load from CSV, with a key', pairs.csv, 'wall', '1.0'),
    ratioRow('First load from JSON Lines', pairs.jsonl, 'wall', '0.67'),
    ratioRow('Merge of 1% scattered changes', pairs.merge, 'wall', '0.33'),
    ratioRow('The same with deletion vectors', pairs.vectors, 'wall', '0.12'),
    ratioRow('Peak memory of a first load', pairs.csv, 'memory', '0.5'),
  ];
}

export async function sqlServerRows(rows = 500_000) {
  const csv = await dataFile(`${rows}.csv`, standard(first(rows)));
  const changes = await dataFile(`${rows}-changes.csv`, standard(scattered(rows), 1));
  const { loaded, changed } = await totalsOf(rows);
  const [loads, merges] = [[], []];
  const check = async (table, expected) =>
    expectSame(table, Object.values((await runSql(`SELECT ${TOTALS} FROM ${table}`))[0]).map(String), expected);

  for (let round = 0; round < ROUNDS; round++) {
    const place = await sqlServerPlace.create();
    const { schema } = place;
    // The peer's driver cannot write the NUMERIC(38,20) that inference would choose.
    const folder = freshFolder(
      'ours',
      place.hcl('dest') + SOURCE(schema) + dataset('t', ...KEYED, 'column "amount" { type = "decimal(10,2)" }'),
    );
    deliver(folder, 't/1.csv', csv);
    await settle();
    await warm(csv);
    const load = await apply(folder);
    await check(`${schema}.t`, loaded);
    await warm(csv);
    loads.push([load, await timed(process.execPath, 'test/bench/sqlserver-peer.mjs', csv, `${schema}.peer`)]);
    await check(`${schema}.peer`, loaded);
    deliver(folder, 't/2.csv', changes);
    await settle();
    merges.push([await apply(folder), load]);
    await check(`${schema}.t`, changed);
    await place.dispose();
  }
  return [
    ratioRow('500,000 rows into SQL Server, wall time', loads, 'wall', '0.5'),
    ratioRow('The same, client CPU', loads, 'cpu', '0.33'),
    ratioRow('1% merge into that table, over our first load', merges, 'wall', '0.25'),
  ];
}

export async function startUpRows() {
  const names = Array.from({ length: 200 }, (_, index) => `t${index}`);
  const folder = freshFolder('idle', LAKE() + SOURCE() + names.map((name) => dataset(name, 'key = ["id"]')).join(''));
  for (const name of names) {
    mkdirSync(join(folder, 'data', name), { recursive: true });
    writeFileSync(join(folder, 'data', name, '1.csv'), `id,name\n1,${name}\n`);
    utimesSync(join(folder, 'data', name, '1.csv'), 1.7e9, 1.7e9);
  }
  await settle();
  await apply(folder);
  async function against(line) {
    const pairs = [];
    while (pairs.length <= 4 * ROUNDS)
      pairs.push([await sinkform(folder, line), await timed(process.execPath, '-e', '0')]);
    return pairs;
  }
  return [
    ratioRow('Plan with nothing to do, 200 datasets', await against('plan --detailed-exitcode'), 'wall', '8'),
    ratioRow('`--help`', await against('--help'), 'wall', '2.5'),
  ];
}
