import { type DeclaredType, formatType, isText, sameType } from '../schema/column-type.ts';
import {
  type Candidate,
  candidatesFor,
  decide,
  type Profile,
  provedSpelling,
  startingType,
  type Verdict,
} from '../schema/inference.ts';
import { type ReadingSupport, readingOf } from '../schema/reading.ts';
import { isInteger, isNumber, isTemporal, storedType, TEXT } from '../schema/widening.ts';
import type { Part } from './input/model.ts';
import { profileFields } from './profile.ts';
import type { FilledSlot, Slot } from './slot.ts';
import type { Workbench } from './workbench.ts';

interface Entry {
  readonly slot: Slot;
  readonly candidates: readonly Candidate[];
  profile?: Profile;
  /** The profile covers every row. */
  final?: boolean;
}

/**
 * Chooses each column's type. It guesses from the first rows, and the conversion proves the guess on all of them:
 * a type that comes earlier failed on those first rows already. Only a column that proves wrong is profiled whole.
 */
export class TypeChoice {
  readonly #workbench: Workbench;
  readonly #parts: readonly Part[];
  readonly #support: ReadingSupport;
  readonly #entries: Entry[];

  constructor(workbench: Workbench, parts: readonly Part[], slots: readonly Slot[], support: ReadingSupport) {
    this.#workbench = workbench;
    this.#parts = parts;
    this.#support = support;
    this.#entries = slots.map((slot) => ({ slot, candidates: candidatesFor(slot.question, support) }));
  }

  async guess(): Promise<FilledSlot[]> {
    // A lenient reading would take 1.000 for one, so its rivals must be heard even if it fits.
    const open = ({ slot, candidates }: Entry): boolean =>
      startingType(slot.question) === undefined ||
      candidates.some(({ reading, witness }) => reading.lenient && witness !== undefined);
    await this.#profile(this.#entries.filter(open), true);
    // Blanks alone make a column text, which no later value would disprove.
    const onlyBlanks = ({ profile }: Entry): boolean => profile?.values === 0 && profile.blanks > 0;
    const unproven = this.#filled().filter(
      ({ doubt, nearly, slot, chosen }, index) =>
        doubt ||
        nearly?.cause === 'separators' ||
        (chosen && !slot.question.fixed) ||
        onlyBlanks(this.#entries[index] as Entry),
    );
    await this.reconsider(unproven.map(({ slot }) => slot));
    return this.#filled();
  }

  /** Looks at every value of these slots. Undefined if there is nothing more to learn about them. */
  async reconsider(slots: readonly Slot[]): Promise<FilledSlot[] | undefined> {
    const entries = this.#entries.filter(
      ({ slot, final, candidates }) =>
        slots.includes(slot) && !final && (candidates.length > 1 || startingType(slot.question) === undefined),
    );
    await this.#profile(entries, false);
    return entries.length > 0 ? this.#filled() : undefined;
  }

  async #profile(entries: readonly Entry[], sample: boolean): Promise<void> {
    if (entries.length === 0 || this.#parts.length === 0) return;
    const profiles = await profileFields(this.#workbench, this.#parts, entries, this.#support, sample);
    for (const [index, entry] of entries.entries()) Object.assign(entry, { profile: profiles[index], final: !sample });
  }

  #filled(): FilledSlot[] {
    const proofs = this.#entries.map(
      ({ slot, candidates, profile }) =>
        slot.question.settledSpelling ?? (profile && provedSpelling(slot.question, candidates, profile)),
    );
    const proved = [...new Set(proofs)].filter((spelling) => spelling !== undefined);
    return this.#entries.map(({ slot, candidates, profile, final }, index) => {
      const evidence = new Set(
        proved.filter((name) => proofs.indexOf(name) !== index || proofs.includes(name, index + 1)),
      );
      const first = startingType(slot.question) && candidates[0];
      const verdict: Verdict = profile
        ? decide(slot.question, candidates, profile, evidence, this.#support)
        : { reading: first?.reading ?? readingOf(TEXT, this.#support, { nothing: true }) };
      const mapped = verdict.reading.nothing ? undefined : this.#mapped(slot, verdict.reading.as);
      const { spelling } = verdict.reading;
      const taken = mapped ? readingOf(mapped, this.#support, { spelling, lenient: true }) : verdict.reading;
      const takesPoints = isNumber(taken.type) && (taken.lenient || !isInteger(taken.type));
      const unsettled = takesPoints && !final && !spelling && !verdict.spelling;
      const { csv, mixed, jsonKinds } = slot.question.traits;
      // One file's decimal comma says nothing about the point in a file of another kind.
      const foreign = spelling === 'comma' && (jsonKinds?.has('number') || (mixed && !slot.question.format));
      const isGuess = !final && !slot.question.format && startingType(slot.question) === undefined;
      const localDates = isGuess && spelling !== undefined && isTemporal(taken.type);
      const reading = foreign || localDates || (unsettled && csv && csv !== 'comma') ? { ...taken, wary: true } : taken;
      const chosen = Boolean(slot.question.fixed ?? mapped);
      const stays = slot.fits && (sameType(slot.fits.type, reading.type) || (isText(reading.type) && !chosen));
      return {
        slot,
        ...verdict,
        reading: stays ? { ...reading, fits: slot.fits?.condition } : reading,
        type: reading.type,
        chosen,
        spelling: verdict.spelling ?? slot.question.settledSpelling,
        outgrown: profile?.misfits[0],
      };
    });
  }

  /** A column that already has a type from the map is not mapped a second time. */
  #mapped({ typeMap, question }: Slot, type: DeclaredType): DeclaredType | undefined {
    const name = (of: DeclaredType): string => formatType(of.kind === 'timestamp' ? storedType(of, this.#support) : of);
    const settled =
      type === question.current && typeMap.some(([, to]) => sameType(storedType(to, this.#support), type));
    return settled ? undefined : typeMap.find(([from]) => name(from) === name(type))?.[1];
  }
}
