import { type Diagnostic, warning } from '../diagnostics.ts';
import { digest } from '../digest.ts';
import type { LedgerColumn } from '../generated/ledger.ts';
import { needsFile } from '../modes/incoming.ts';
import { systemValues } from '../modes/system-values.ts';
import type { Claim } from '../plan/claim.ts';
import { type ExportSpec, labelOf, rangeOf } from '../plan/export-spec.ts';
import { checkWidth } from '../plan/guards.ts';
import { layoutOf } from '../plan/layout.ts';
import { parentSpellings } from '../plan/parent-fields.ts';
import { planSlots, type SlotPlan, steeringFields } from '../plan/slots.ts';
import { type Batch, placeKey } from '../plan/watermark.ts';
import { readingOf } from '../schema/reading.ts';
import { TEXT } from '../schema/widening.ts';
import type { SourceField, SourceFile } from '../source.ts';
import type { StageRequest } from '../staging/conversion.ts';
import { Fields } from '../staging/input/fields.ts';
import { type Input, type InputFile, NO_INPUT } from '../staging/input/model.ts';
import { mayBeIrregular, type ReadOptions, readInput } from '../staging/input/read-input.ts';
import type { FilledSlot } from '../staging/slot.ts';
import { type Staged, stage, stageAhead } from '../staging/stage.ts';
import type { Target } from '../targets.ts';
import { counted, didYouMean, quoted } from '../words.ts';
import type { RunContext } from './run-context.ts';

/** Shorter names are all alike. */
const LEAST_LENGTH_TO_COMPARE = 5;

export interface StagedLoad {
  readonly input: Input;
  readonly plan: SlotPlan;
  readonly staged: Staged;
}

export interface StageLoadRequest {
  readonly run: RunContext;
  readonly target: Target;
  readonly claim: Claim;
  readonly stamp: Date;
  readonly anyOrder?: boolean;
}

function sharedInput(
  { session, inputs }: RunContext,
  spec: ExportSpec,
  files: readonly InputFile[],
  options: Pick<ReadOptions, 'direct' | 'onParts'>,
): Promise<Input> {
  if (files.length === 0) return Promise.resolve(NO_INPUT);
  const key = digest([
    spec.parent?.dataset ?? spec.dataset,
    options.direct,
    files.map(({ source, from, size }) => [source.url, from, size]),
  ]);
  const { workbench, signal } = session;
  const input = inputs.get(key) ?? readInput(files, { settings: spec.settings, workbench, signal, ...options });
  inputs.set(key, input);
  return input;
}

function withoutRows(described: readonly SourceField[]): Input {
  const fields = new Fields();
  fields.state(described);
  return { ...NO_INPUT, fields: fields.all };
}

function planStaging(
  { target, claim, stamp, anyOrder }: StageLoadRequest,
  input: Input,
): { plan: SlotPlan } & StageRequest {
  const { spec, inspection } = target;
  const { abilities } = inspection;
  const plan = planSlots(spec, claim, input.fields, abilities, input.parts.length > 0);
  checkWidth(spec, plan.slots.filter(({ unstored }) => !unstored).length, abilities);
  const keepFile = needsFile(spec);
  return {
    plan,
    input,
    slots: plan.slots,
    support: abilities,
    derived: (filled) => systemValues(layoutOf(spec, plan, filled, abilities), input.files, stamp),
    keepFile,
    anyOrder: anyOrder && !keepFile && !spec.parent && !spec.settings.progressive && !claim.ledger?.progress,
  };
}

/** Only some files bring a deletion flag or a list, so its absence is suspect only beside a field of a like name. */
function misspelt(spec: ExportSpec, fields: Input['fields']): Diagnostic[] {
  const name = spec.parent?.field ?? spec.settings.deleted_when;
  if (name === undefined || name.length < LEAST_LENGTH_TO_COMPARE) return [];
  const spellings = parentSpellings(spec, name);
  const suggestion = didYouMean(
    name,
    fields.map((field) => field.name),
  );
  if (!suggestion || fields.some(({ key }) => spellings.includes(key))) return [];
  return [
    warning({
      summary: 'No file has the field yet',
      detail: `Without ${quoted(name)}, ${spec.parent ? 'no row has any items' : 'no row is a deletion'}.`,
      remedy: suggestion.trim(),
      range: rangeOf(spec, spec.parent ? 'field' : 'deleted_when'),
    }),
  ];
}

async function stageInput(
  request: StageLoadRequest,
  files: readonly InputFile[],
  direct: boolean,
  described: readonly SourceField[] = [],
): Promise<StagedLoad | undefined> {
  const { run, target, claim } = request;
  const { spec } = target;
  const { workbench } = run.session;
  let guessing: Promise<readonly FilledSlot[] | undefined> = Promise.resolve(undefined);
  let ahead: Promise<unknown> = guessing;
  const onParts = (soFar: Input): void => {
    if (spec.parent) return;
    guessing = guessing.then((guessed) => stageAhead(workbench, planStaging(request, soFar), guessed));
    // Whatever goes wrong here does so again below, where it can be explained.
    ahead = guessing.catch(() => {});
  };
  const reading =
    files.length === 0 && !spec.parent
      ? Promise.resolve(withoutRows(described))
      : sharedInput(run, spec, files, { direct, onParts });
  const whole = await reading.catch((thrown: unknown) => ahead.then(() => Promise.reject(thrown)));
  const declares = Object.values(spec.settings.column ?? {}).some(({ type }) => type);
  if (!claim.site.table && whole.fields.length === 0 && !declares) return undefined;
  const steering = Object.values(steeringFields(spec))
    .flat()
    .flatMap((field) => parentSpellings(spec, field));
  const input =
    spec.parent && files.length > 0
      ? await (await import('../staging/input/explode.ts')).explode(
          workbench,
          whole,
          parentSpellings(spec, spec.parent.field),
          steering,
        )
      : whole;
  try {
    const staging = planStaging(request, input);
    const staged = await stage(workbench, staging);
    const diagnostics = [...staged.diagnostics, ...(claim.site.table ? [] : misspelt(spec, whole.fields))];
    return { input, plan: staging.plan, staged: { ...staged, diagnostics } };
  } finally {
    await ahead;
  }
}

/** Reads, types and checks files, each from its offset. Its result counts only once `stageLoad` has vouched for them. */
export async function stageFiles(
  request: StageLoadRequest,
  reads: readonly { source: SourceFile; from: number }[],
  described?: readonly SourceField[],
): Promise<StagedLoad | undefined> {
  const { run, target } = request;
  if (reads.length > 0) {
    run.session.emit({ kind: 'step', label: labelOf(target.spec), step: `reading ${counted(reads.length, 'file')}` });
    run.session.workbench.warmUp();
  }
  const files = await Promise.all(reads.map(({ source, from }) => run.files.open(source, from)));
  return stageInput(request, files, true, described).catch((thrown: unknown) => {
    run.session.signal.throwIfAborted();
    // DuckDB refuses an irregular CSV file. Our own scanner reads it, or says what is wrong with it.
    if (!mayBeIrregular(thrown)) throw thrown;
    return stageInput(request, files, false);
  });
}

/**
 * Stages a batch, unless that has `begun` already, and makes sure that its files stayed as they were hashed.
 * Undefined where there is no table yet, and the files name no field to make one from.
 */
export async function stageLoad(
  request: StageLoadRequest,
  reads: Batch['reads'],
  listed: readonly SourceFile[],
  described?: readonly SourceField[],
  begun?: Promise<StagedLoad | undefined>,
): Promise<StagedLoad | undefined> {
  const { files } = request.run;
  const byPlace = new Map(listed.map((file) => [placeKey(file), file]));
  const sources = reads.map(({ file, from }) => ({
    source: byPlace.get(placeKey(file)) as SourceFile,
    from,
    hash: file.hash,
  }));
  try {
    return await (begun ?? stageFiles(request, sources, described));
  } finally {
    // A file that changed under the reader is the cause of whatever else went wrong.
    await files.checkUnchanged(
      await Promise.all(
        sources.map(async ({ source, from, hash }) => ({ hash, input: await files.open(source, from) })),
      ),
    );
  }
}

/** The columns of a saved plan of definitions, as if the data had just decided them again. */
export function pinnedLoad(
  { target: { spec, inspection }, claim }: StageLoadRequest,
  columns: readonly LedgerColumn[],
): StagedLoad {
  const { abilities } = inspection;
  const fields = columns.flatMap(({ field, name }) => (field === undefined ? [] : { key: field, name }));
  const plan = planSlots(spec, claim, fields, abilities, true);
  const slots = plan.slots.map((slot) => {
    const {
      type = TEXT,
      undecided,
      spelling = slot.question.settledSpelling,
    } = columns.find(({ field }) => field === slot.field) ?? {};
    return {
      slot,
      type,
      spelling,
      chosen: slot.declared,
      reading: readingOf(type, abilities, { nothing: undecided, spelling }),
    };
  });
  return { input: NO_INPUT, plan, staged: { slots, count: 0, diagnostics: [], locate: async () => '' } };
}
