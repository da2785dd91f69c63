import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import type { Io } from '../cmd/run.ts';

const EXAMPLE = join('examples', 'quickstart');

/** Plays the quickstart unseen. V8 compiles a function when it first runs, and keeps bytecode for those alone. */
export async function rehearse(run: (argv: readonly string[], io: Io) => Promise<number>): Promise<void> {
  const cwd = await mkdtemp(join(tmpdir(), 'sinkform-build-'));
  const deliver = (part: string, to = part): Promise<void> =>
    cp(join(EXAMPLE, part), join(cwd, to), { recursive: true });
  async function play(...lines: string[]): Promise<void> {
    for (const line of lines) {
      const output = new PassThrough({ highWaterMark: 1 << 20 });
      const io = { cwd, env: {}, stdin: new PassThrough(), stdout: output, stderr: output };
      const code = await run(line.split(' '), { ...io, signal: new AbortController().signal });
      if (code !== 0) throw new Error(`The built command line fails "${line}":\n${output.read()}`);
    }
  }
  try {
    await Promise.all([deliver('main.hcl'), deliver('data')]);
    await play('--help', 'apply --auto-approve');
    await deliver('day-2', 'data');
    await play('plan --out plan.json', 'apply plan.json', 'plan', 'drift');
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
