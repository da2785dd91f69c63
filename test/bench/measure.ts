import { execFile } from 'node:child_process';
import { createReadStream, existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { FOLDER } from './data.ts';

// Reading extra certificates slows every Node process, the bare one that start-up is measured against most of all.
delete process.env.NODE_EXTRA_CA_CERTS;

export const ROUNDS = Number(process.env.SINKFORM_BENCH_ROUNDS ?? 3);
export const PEER_PYTHON = process.env.SINKFORM_BENCH_PYTHON ?? join(homedir(), '.cache/sinkform/peer/bin/python');
export const hasPeer = existsSync(PEER_PYTHON);

/** Node cannot see a child's CPU time and peak memory, and Python can. */
const TIMER = `import json, os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
unit = 1 if sys.platform == "darwin" else 1024
print(json.dumps(dict(status=status, wall=time.perf_counter() - start, cpu=usage.ru_utime + usage.ru_stime, memory=usage.ru_maxrss * unit / 1e6)))`;

/** Runs a whole process, and gives its wall and CPU seconds and its peak megabytes. */
export async function timed(...command) {
  const { stdout, stderr } = await promisify(execFile)('python3', ['-c', TIMER, ...command], {
    encoding: 'utf8',
    maxBuffer: 1e8,
  });
  const result = JSON.parse(stdout);
  if (result.status !== 0) throw new Error(`${command.join(' ')} failed:\n${stderr.slice(-2000)}`);
  return result;
}

export const sinkform = (folder, line) =>
  timed(process.execPath, resolve('dist/sinkform.js'), ...line.split(' '), '--chdir', folder);
export const apply = (folder) => sinkform(folder, 'apply --auto-approve');

export const LAKE = (extra = '') => `destination "fabric" "dest" {\npath = "lakehouse"\n${extra}\n}\n`;
export const SOURCE = (schema = 'dbo') =>
  `source "files" "src" {\npath = "data"\nschema = "${schema}"\nexport_to = [destination.dest]\n}\nstate { owner = "${schema}" }\n`;

export function freshFolder(name, hcl = '') {
  const folder = join(FOLDER, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  if (hcl) writeFileSync(join(folder, 'main.hcl'), hcl);
  return folder;
}

export function deliver(folder, path, file) {
  mkdirSync(dirname(join(folder, 'data', path)), { recursive: true });
  linkSync(file, join(folder, 'data', path));
}

/** A new link changes a file's status time, and a file that changed just now is read more warily. */
export const settle = () => new Promise((done) => setTimeout(done, 2100));

/** Both sides start with their input in the page cache. */
export async function warm(...files) {
  for (const file of files) await finished(createReadStream(file, { highWaterMark: 1 << 20 }).resume());
}

export const seconds = ({ wall }) => wall.toFixed(2);

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export function printTable(title, head, rows) {
  console.log(`\n## ${title}\n`);
  for (const cells of [head, head.map(() => '---'), ...rows]) console.log(`| ${cells.join(' | ')} |`);
}

export function expectSame(what, actual, expected) {
  if (JSON.stringify(actual) !== JSON.stringify(expected))
    throw new Error(`${what}: ${JSON.stringify(actual)} is not ${JSON.stringify(expected)}`);
}

/** One row of the yardstick: `pairs` are [ours, theirs] from runs in alternation. */
export function ratioRow(work, pairs, measure, target) {
  const unit = (value) => (measure === 'memory' ? `${Math.round(value)} MB` : `${value.toFixed(value < 1 ? 3 : 2)} s`);
  const [ours, theirs] = [0, 1].map((side) => median(pairs.map((pair) => pair[side][measure])));
  const ratio = median(pairs.map(([a, b]) => a[measure] / b[measure]));
  return [
    work,
    unit(ours),
    unit(theirs),
    ratio.toPrecision(3),
    target,
    `${Math.round(median(pairs.map(([a]) => a.memory)))} MB`,
  ];
}

export const dataset = (name, ...lines) => `dataset "${name}" {\nsource = source.src\n${lines.join('\n')}\n}\n`;
