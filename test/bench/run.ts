import { cpus, totalmem } from 'node:os';
import { sqlServerPlace } from '../support/sqlserver-place.ts';
import { hasPeer, printTable } from './measure.ts';
import { lakehouseRows, sqlServerRows, startUpRows } from './yardstick.ts';

/** `npm run bench` times the yardstick. `npm run bench -- PART...` times the named parts. */

const HEAD = ['Work', 'sinkform', 'Peer', 'Ratio', 'Target', 'Our peak memory'];
const PARTS = {
  lakehouse: async () =>
    hasPeer
      ? printTable('Lakehouse', HEAD, await lakehouseRows())
      : console.log('Skipped: set SINKFORM_BENCH_PYTHON to a Python with deltalake and pyarrow.'),
  sqlserver: async () =>
    sqlServerPlace.unavailable
      ? console.log('Skipped: SINKFORM_TEST_SQLSERVER is not set.')
      : printTable('SQL Server', HEAD, await sqlServerRows()),
  'start-up': async () => printTable('Start-up', HEAD, await startUpRows()),
  wide: async () => (await import('./wide.ts')).timeShapes(),
  commands: async () => (await import('./commands.ts')).timeCommands(),
  scale: async () => (await import('./wide.ts')).timeScale(),
};

const asked = process.argv.length > 2 ? process.argv.slice(2) : ['lakehouse', 'sqlserver', 'start-up'];
const unknown = asked.find((part) => !(part in PARTS));
if (unknown) throw new Error(`There is no part ${unknown}. Choose from ${Object.keys(PARTS).join(', ')}.`);
console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
for (const part of asked) await PARTS[part]();
process.exit(0);
