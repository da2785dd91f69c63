import { sqlServerPlace } from '../support/sqlserver-place.ts';
import { dataFile, first, standard } from './data.ts';
import {
  apply,
  dataset,
  deliver,
  freshFolder,
  LAKE,
  printTable,
  SOURCE,
  seconds,
  settle,
  sinkform,
} from './measure.ts';
import { DESTINATIONS, KEYED, ONLY, SHAPES } from './shapes.ts';

/** Each shape is timed once, and `verify` must then find every row in place. */
export async function timeShapes() {
  for (const [title, open] of Object.entries(DESTINATIONS)) {
    if (title === 'SQL Server' && sqlServerPlace.unavailable) continue;
    printTable(`${title}, in seconds`, ['Shape', 'First load', 'Second load', 'Idle plan', 'verify', 'Peak MB'], []);
    for (const { name, blocks, days, distant = false } of SHAPES.filter((shape) =>
      ONLY.test(`${title} ${shape.name}`),
    ) as any[]) {
      const { hcl, dispose } = await open(distant);
      const folder = freshFolder('wide', hcl + blocks);
      const runs = [];
      for (const day of days) {
        await day(folder);
        await settle();
        runs.push(await apply(folder));
      }
      runs.push(await sinkform(folder, 'plan --detailed-exitcode'), await sinkform(folder, 'verify'));
      console.log(
        `| ${[name, ...runs.map(seconds), Math.round(Math.max(...runs.map(({ memory }) => memory)))].join(' | ')} |`,
      );
      await dispose();
    }
  }
}

export async function timeScale() {
  const rows = [];
  for (const count of [3_000_000, 30_000_000]) {
    const folder = freshFolder('scale', LAKE() + SOURCE() + dataset('t', ...KEYED));
    const runs = [];
    const files = [
      await dataFile(`${count}.csv`, standard(first(count))),
      await dataFile(
        `${count}-clustered.csv`,
        standard(`SELECT range AS i FROM range(${count - 15_000}, ${count + 15_000})`, 1),
      ),
    ];
    for (const [day, file] of files.entries()) {
      deliver(folder, `t/${day}.csv`, file);
      await settle();
      runs.push(await apply(folder));
    }
    runs.push(await sinkform(folder, 'verify'));
    rows.push([count.toLocaleString('en-US'), ...runs.map((run) => `${seconds(run)} s, ${Math.round(run.memory)} MB`)]);
  }
  printTable('Scale', ['Rows', 'First load', 'Merge of 30,000 clustered keys', 'verify'], rows);
}
