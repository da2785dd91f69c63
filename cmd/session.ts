import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type LoadOptions, loadConfiguration } from '../core/config/load.ts';
import type { Block, Configuration } from '../core/config/model.ts';
import type { Destination, ProviderContext } from '../core/destination.ts';
import { Failure, hasErrors } from '../core/diagnostics.ts';
import type { DestinationBlock, SourceBlock } from '../core/generated/config.ts';
import type { Session } from '../core/session.ts';
import type { Source } from '../core/source.ts';
import { Workbench } from '../core/staging/workbench.ts';
import { openStateStore } from '../state/index.ts';
import type { Invocation } from './cli/invocation.ts';
import { Progress } from './cli/progress.ts';

const DEFAULT_PARALLELISM = 4;
/** A query may start just after an interrupt, so the interrupt is repeated until the work has stopped. */
const INTERRUPT_INTERVAL_MS = 200;

async function openSource(block: Block<SourceBlock>, context: ProviderContext): Promise<Source> {
  const { settings } = block;
  switch (settings.kind) {
    case 'files':
      return (await import('../providers/files/index.ts')).openFiles({ ...block, settings }, context);
    case 'dataverse':
      return (await import('../providers/dataverse/index.ts')).openDataverse({ ...block, settings }, context);
  }
}

async function openDestination(block: Block<DestinationBlock>, context: ProviderContext): Promise<Destination> {
  const { settings } = block;
  switch (settings.kind) {
    case 'fabric':
      return (await import('../providers/fabric/index.ts')).openFabric({ ...block, settings }, context);
    case 'sqlserver':
      return (await import('../providers/sqlserver/index.ts')).openSqlServer({ ...block, settings }, context);
  }
}

/** Throws the configuration's errors, and leaves its warnings for the report. */
export async function configure(invocation: Invocation, options: Partial<LoadOptions> = {}): Promise<Configuration> {
  const { args, io, folder, output } = invocation;
  const { configuration, diagnostics } = await loadConfiguration({
    folder,
    vars: args.var,
    varFiles: args['var-file'],
    env: io.env,
    readSecret: async (secret) => (await import('../providers/azure/key-vault.ts')).readSecret(secret),
    onSecret: (secret) => output.redactor.add(secret),
    ...options,
  });
  output.note(diagnostics.filter(({ severity }) => severity === 'warning'));
  if (configuration && !hasErrors(diagnostics)) return configuration;
  throw new Failure(diagnostics.filter(({ severity }) => severity === 'error'));
}

/** Runs `work` in a session, and closes whatever it opened. */
export async function withSession<Result>(
  invocation: Invocation,
  work: (session: Session, progress: Progress) => Promise<Result>,
  loading = configure(invocation),
): Promise<Result> {
  const { args, io, folder, output } = invocation;
  const configuration = await loading;
  io.signal.throwIfAborted();

  const workbench = new Workbench();
  const progress = new Progress(io, output);
  const sources = new Map<string, Promise<Source>>();
  const destinations = new Map<string, Promise<Destination>>();
  const once =
    <Settings, Opened>(
      opened: Map<string, Promise<Opened>>,
      open: (block: Block<Settings>, context: ProviderContext) => Promise<Opened>,
    ) =>
    (block: Block<Settings>, afresh = false): Promise<Opened> => {
      if (afresh) return open(block, { folder, workbench });
      const provider = opened.get(block.name) ?? open(block, { folder, workbench });
      opened.set(block.name, provider);
      return provider;
    };

  let interrupter: NodeJS.Timeout | undefined;
  const stop = (): void => {
    progress.say('\nStopping cleanly. Interrupt again to quit at once.');
    workbench.interrupt();
    interrupter = setInterval(() => workbench.interrupt(), INTERRUPT_INTERVAL_MS);
  };
  setMaxListeners(0, io.signal);
  io.signal.addEventListener('abort', stop);

  try {
    const session: Session = {
      configuration,
      workbench,
      state: openStateStore(configuration.state, folder),
      source: once(sources, openSource),
      destination: once(destinations, openDestination),
      parallelism: args.parallelism ?? DEFAULT_PARALLELISM,
      emit: (event) => progress.emit(event),
      signal: io.signal,
    };
    return await work(session, progress);
  } finally {
    io.signal.removeEventListener('abort', stop);
    clearInterval(interrupter);
    progress.clear();
    await workbench.close();
    await Promise.allSettled([...destinations.values()].map(async (destination) => (await destination).close()));
  }
}

/** For commands that only read: what an interrupted one has found is incomplete, and is not reported. */
export async function readWithSession<Result>(
  invocation: Invocation,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const result = await withSession(invocation, work);
  invocation.io.signal.throwIfAborted();
  return result;
}

/** For commands that touch only the state. A local one is reached without the destinations' passwords. */
export function withState<Result>(
  invocation: Invocation,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const loading = configure(invocation).catch(async (thrown) => {
    const configuration = await configure(invocation, { offline: true });
    const { url, path } = configuration.state;
    // A path that is made from a missing variable holds a stand-in, and names no file.
    if (url !== undefined || (path !== undefined && !existsSync(resolve(invocation.folder, path)))) throw thrown;
    return configuration;
  });
  return withSession(invocation, work, loading);
}
