#!/usr/bin/env node
import { run } from './run.ts';

const controller = new AbortController();
const EXIT_ON_SECOND_SIGNAL = { SIGINT: 130, SIGTERM: 143 };
/** A launcher such as npx passes on the Ctrl-C that the terminal has already sent to both. */
const ECHO_MS = 500;
let interruptedAt: number | undefined;
for (const [signal, code] of Object.entries(EXIT_ON_SECOND_SIGNAL)) {
  process.on(signal, () => {
    interruptedAt ??= performance.now();
    if (performance.now() - interruptedAt > ECHO_MS) process.exit(code);
    controller.abort();
  });
}

// A reader that has seen enough, such as `head`, must not stop an apply half way. A full disk is a failure.
let outputLost = false;
process.stderr.on('error', () => {});
process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => {
  if (code === 'EPIPE' || outputLost) return;
  outputLost = true;
  process.stderr.write(`Error: The output could not be written (${code})\n`);
});

// Every command ends in `process.exit`. Node would report one that was left waiting for nothing as a success.
process.once('beforeExit', () => {
  process.stderr.write('Error: The command stopped before it had finished\n');
  process.exitCode = 1;
});

run(process.argv.slice(2), {
  cwd: process.cwd(),
  env: process.env,
  stdout: process.stdout,
  stderr: process.stderr,
  get stdin() {
    return process.stdin;
  },
  signal: controller.signal,
  onCrash(report) {
    process.on('uncaughtException', (thrown) => {
      report(thrown);
      process.exit(1);
    });
  },
}).then(async (code) => {
  // Exiting outright spares the wait for sockets and timers that drivers leave behind.
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit(outputLost ? 1 : code);
});
