import { join } from 'node:path';
import { sqlServerPlace } from '../support/sqlserver-place.ts';
import { apply, freshFolder, printTable, seconds, settle, sinkform } from './measure.ts';
import { DESTINATIONS, ONLY, SHAPES } from './shapes.ts';

/** Every command, once, on a loaded table whose second delivery has just arrived. Each must exit with 0. */

const NAMES = /^(100 rows|upsert|300 columns.*|10,000 files|500 datasets|upsert, \d+ ms away)$/;

const LINES = [
  'validate',
  'test',
  'plan --rows',
  'plan --sql',
  'plan --out plan.json',
  'show plan.json',
  'apply plan.json',
  'drift',
  'query dataset.t',
  'query dataset.t --where id=7',
  'query dataset.t --group-by name --count',
  'query dataset.t --download rows.csv',
  'log',
  'state list',
  'import',
  'maintain',
  'apply --auto-approve --rebuild dataset.t',
  'apply --auto-approve --reload dataset.t',
  'destroy --auto-approve',
];

async function timeAll({ blocks, days, distant = false }, open) {
  const { hcl, dispose } = await open(distant);
  const folder = freshFolder('commands', hcl + blocks);
  const [loaded, arrived] = days;
  await loaded(folder);
  await settle();
  await apply(folder);
  await arrived(folder);
  await settle();
  const runs = [await sinkform(freshFolder('init'), `init ${join(folder, 'data')}`)];
  for (const line of LINES) runs.push(await sinkform(folder, line));
  await dispose();
  return runs;
}

export async function timeCommands() {
  for (const [title, open] of Object.entries(DESTINATIONS)) {
    if (title === 'SQL Server' && sqlServerPlace.unavailable) continue;
    const shapes = SHAPES.filter(({ name }) => NAMES.test(name) && ONLY.test(`${title} ${name}`));
    const columns = [];
    for (const shape of shapes) columns.push(await timeAll(shape, open));
    const rows = ['init', ...LINES].map((line, index) => [line, ...columns.map((runs) => seconds(runs[index]))]);
    printTable(`${title}, in seconds`, ['Command', ...shapes.map(({ name }) => name)], rows);
  }
}
