import pLimit from 'p-limit';
import { type Diagnostic, diagnosticsOf } from './diagnostics.ts';
import { exportId, type Filter } from './plan/address.ts';
import type { ExportLabel, Session } from './session.ts';
import { type SurveyedExport, survey } from './survey.ts';

export interface Maintained extends ExportLabel {
  readonly outcome: 'succeeded' | 'failed';
  readonly detail: string;
}

export interface MaintainOptions {
  readonly retentionHours?: number;
  readonly lockTimeoutMs: number;
}

export interface MaintainReport {
  readonly exports: readonly Maintained[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Compacts and vacuums the tables that sinkform manages, in the destinations that need it. */
export async function maintainAll(session: Session, filter: Filter, options: MaintainOptions): Promise<MaintainReport> {
  const surveyed = await survey(session, filter);
  const diagnostics = [...surveyed.diagnostics];

  async function maintain({ label, target: { destination }, site }: SurveyedExport): Promise<Maintained> {
    try {
      session.signal.throwIfAborted();
      session.emit({ kind: 'step', label, step: 'compacting and vacuuming' });
      const lock = await session.state.lock(exportId(label), options.lockTimeoutMs, session.signal);
      try {
        // An apply may have committed while the lock was awaited.
        const [fresh = site] = (await destination.inspect([site.name], { scope: 'wanted' })).sites;
        return { ...label, outcome: 'succeeded', detail: (await destination.maintain?.(fresh, options)) ?? '' };
      } finally {
        await lock.release();
      }
    } catch (thrown) {
      const problems = diagnosticsOf(thrown);
      diagnostics.push(
        ...problems.map((problem) => ({ ...problem, dataset: label.dataset, destination: label.destination })),
      );
      return { ...label, outcome: 'failed', detail: problems[0]?.summary ?? '' };
    } finally {
      session.emit({ kind: 'idle', label });
    }
  }

  const due = surveyed.exports.filter(({ target, site }) => target.destination.maintain && site.table && site.ledger);
  return { exports: await pLimit(session.parallelism).map(due, maintain), diagnostics };
}
