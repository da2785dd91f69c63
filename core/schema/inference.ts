import { type ColumnType, type DeclaredType, isText } from './column-type.ts';
import { clearlySpelled, NUMBER_FORMATS } from './read-number.ts';
import { TIME_WITNESSES, VERSION } from './read-time.ts';
import { type Reading, readingOf } from './reading.ts';
import { isInteger, isNumber, isTemporal, NUMBER_TYPES, TEXT, type TypeSupport, wideningsOf } from './widening.ts';

/** Which readings a field might take, and which one it does, given how its values fared. */

export type JsonKind = 'string' | 'number' | 'bool' | 'nested';

/** What the readers learned about a field without looking at its text. */
export interface FieldTraits {
  /** It comes from CSV, where values have local spellings. */
  readonly csv?: 'comma' | 'semicolon' | 'other';
  /** Its CSV files differ in their delimiters. */
  readonly mixed?: boolean;
  readonly jsonKinds?: ReadonlySet<JsonKind>;
  /** The type that Parquet or the source's metadata gives it. */
  readonly type?: DeclaredType;
  /** The source's metadata states `type`, lengths included. */
  readonly stated?: boolean;
  readonly format?: string;
}

export interface Question {
  readonly traits: FieldTraits;
  /** A type that the configuration or the mode fixes. */
  readonly fixed?: DeclaredType;
  readonly format?: string;
  /** The column's type so far, which may only widen. */
  readonly current?: ColumnType;
  /** The current type was given and not inferred. */
  readonly given?: boolean;
  readonly settledSpelling?: string;
}

export interface Candidate {
  readonly reading: Reading;
  /** It is worth trying only if some value matches this pattern. */
  readonly witness?: string;
}

const PLAIN = '-?[0-9.]+([eE][+-]?[0-9]+)?';
export const HAS_FRACTION = '-?[0-9]*\\.[0-9]+.*';
const NUMBER_WITNESSES = {
  point: `[+-]?[0-9]{1,3}([,'’][0-9]{3}[0-9,.'’]*|([ \u00a0\u202f][0-9]{3})+\\.[0-9]+)`,
  comma: `[+-]?[0-9]*(,[0-9]|[. \u00a0\u202f][0-9]{3}\\b)[0-9,. \u00a0\u202feE+-]*`,
};
/** Any character beyond ASCII passes for one. `\pL` would take longer to compile than a small load takes. */
const LETTER = '[^\\x00-@\\[-`{-\\x7f]';
/** Looser than what is read, so as to notice other languages' months too. */
const LOCAL_DATES = [
  '[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}',
  '[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}',
  `${LETTER}{3,9}\\.? [0-9]{1,2},? [0-9]{4}`,
  `[0-9]{1,2}\\.?[- ]${LETTER}{3,9}\\.?[- ][0-9]{4}`,
];
const LAKHS = '[0-9]{1,2}(,[0-9]{2})+,[0-9]{3}(\\.[0-9]+)?';
const FIGURE = '[0-9][0-9,.]*';
const LONG_OR_SCALED = '-?([0-9.]{19,}|[0-9.]+[eE][+-]?[0-9]+)';

function plainWitness(type: DeclaredType): string {
  if (type.kind === 'int32') return '-?[0-9]+';
  if (type.kind === 'int64') return '-?[0-9]{10,}';
  return type.kind === 'decimal' && type.scale === 20 ? `-?[0-9]*[.eE][0-9.eE+-]+` : LONG_OR_SCALED;
}

function spellingsOf(type: DeclaredType, question: Question): { spelling?: string; witness?: string }[] {
  const { traits, settledSpelling } = question;
  const format = question.format ?? traits.format;
  const ofNumbers = settledSpelling === 'point' || settledSpelling === 'comma';
  const settled = isNumber(type) === ofNumbers ? settledSpelling : undefined;
  if (isNumber(type)) {
    // JSON's own numbers have one spelling.
    if (!traits.csv && traits.jsonKinds?.has('number') && !traits.jsonKinds.has('string')) return [{}];
    const known = (format === undefined ? undefined : NUMBER_FORMATS[format]) ?? settled;
    if (known) return [{ spelling: known }];
    const local = Object.entries(NUMBER_WITNESSES).map(([spelling, witness]) => ({ spelling, witness }));
    return [{}, ...(question.traits.csv ? local : [])];
  }
  if (!isTemporal(type)) return [{}];
  if (format ?? (settled !== 'named' && settled)) return [{ spelling: format ?? settled }];
  const local = (['named', 'dmy', 'mdy'] as const).map((spelling) => ({ spelling, witness: TIME_WITNESSES[spelling] }));
  return [{}, ...(question.traits.csv || question.fixed ? local : [])];
}

function inferableTypes({ traits, format }: Question): DeclaredType[] {
  const times: DeclaredType[] = [{ kind: 'date' }, { kind: 'timestamp' }];
  if (format !== undefined) return format in NUMBER_FORMATS ? [...NUMBER_TYPES] : times;
  const only = (kind: JsonKind): boolean => [...(traits.jsonKinds ?? [])].every((seen) => seen === kind);
  return [
    ...(only('bool') ? [{ kind: 'bool' } as const] : []),
    ...(only('number') ? NUMBER_TYPES : []),
    ...(only('string') ? times : []),
  ];
}

/** The type that a column starts from, if anything but its values says so. */
export function startingType({ fixed, current, traits, format }: Question): DeclaredType | undefined {
  const nested = !traits.csv && traits.jsonKinds?.size === 1 && traits.jsonKinds.has('nested');
  const own = format !== undefined && traits.type && isText(traits.type) ? undefined : traits.type;
  return fixed ?? current ?? own ?? (nested ? { kind: 'json' } : undefined);
}

/** In order of preference. Where none holds, a new column is text. */
export function candidatesFor(question: Question, support: TypeSupport): Candidate[] {
  const start = startingType(question);
  if (start && isText(start)) return [{ reading: readingOf(question.fixed ?? TEXT, support) }];
  const timestamp = readingOf({ kind: 'timestamp' }, support).type;
  const growth = start && !question.fixed ? wideningsOf(readingOf(start, support).type, timestamp) : [];
  const types = start ? [start, ...growth] : inferableTypes(question);
  const lenient = Boolean(question.fixed ?? question.traits.type) || question.given === true;
  const candidates = types.flatMap((as) =>
    spellingsOf(as, question).map(({ spelling, witness }): Candidate => {
      const plain = isNumber(as) ? plainWitness(as) : as.kind === 'bool' ? '(?i)true|false' : TIME_WITNESSES.iso;
      const cut = as === question.fixed && as.kind === 'timestamp' && as.precision !== undefined;
      return {
        reading: readingOf(as, support, { spelling, lenient, cut }),
        witness: witness ?? (start || spelling ? undefined : plain),
      };
    }),
  );
  // Every plain reading comes before any local one, so that 1.500 is not a thousand and a half.
  return candidates.sort((a, b) => Number(a.reading.spelling !== undefined) - Number(b.reading.spelling !== undefined));
}

/** How a field's values fared. */
export interface Profile {
  readonly values: number;
  /** Values of only spaces, or none, which are not among `values`. */
  readonly blanks: number;
  /** By candidate. Absent for one without a witness. */
  readonly misfits: readonly (number | undefined)[];
  /** The number of values that match each pattern in `OBSERVED`. */
  readonly seen: Readonly<Record<keyof typeof OBSERVED, number>>;
}

export const OBSERVED = {
  fraction: HAS_FRACTION,
  plainNumber: PLAIN,
  point: clearlySpelled('point'),
  comma: clearlySpelled('comma'),
  leadingZero: '0[0-9]+',
  longNumber: LONG_OR_SCALED,
  // $5, 5 %, (5), 5-, +5.5, 5,00,000 and the minus sign of typesetters.
  dressedNumber: `[-−(]?\\p{Sc} ?-?${FIGURE}\\)?|[-−]?${FIGURE}\\pZ?[%\\p{Sc}]|\\(${FIGURE}\\)|${FIGURE}-|−${FIGURE}|\\+[0-9]+\\.[0-9]+|${LAKHS}`,
  localDate: `(${LETTER}+\\.?,? )?(${LOCAL_DATES.join('|')})(,?[ T][0-9]{1,2}[:.][0-9].{0,30})?`,
  longFraction: `${TIME_WITNESSES.iso}:[0-9]{2}[.,][0-9]{7}0*[1-9].*`,
  shortYear: TIME_WITNESSES.shortYear,
  shortList: '[1-9][0-9]*(,[1-9])?',
  version: VERSION,
  nullMarker: '(?i)\\(?null\\)?|n/?a|#n/a|na[nt]|none|nil|\\\\N|--?|\\?',
};

export interface Verdict {
  readonly reading: Reading;
  /** The spelling to hold later files to. */
  readonly spelling?: string;
  readonly doubt?: 'number' | 'day-month' | 'century';
  /** A new text column that is nearly of another type. */
  readonly nearly?: NearMiss;
}

export interface NearMiss {
  readonly cause: 'markers' | 'strays' | 'digits' | 'separators' | 'signs' | 'json-kinds' | 'dates' | 'versions';
  /** The reading that some values failed. */
  readonly reading?: Reading;
}

const RIVALS: Readonly<Record<string, string>> = { point: 'comma', comma: 'point', dmy: 'mdy', mdy: 'dmy' };

function holding(candidates: readonly Candidate[], profile: Profile): Reading[] {
  const fewest = Math.min(...profile.misfits.map((count) => count ?? Number.POSITIVE_INFINITY));
  return candidates.filter((_, index) => profile.misfits[index] === fewest).map(({ reading }) => reading);
}

function spellingProved(reading: Reading, profile: Profile): string | undefined {
  return reading.spelling ?? (isNumber(reading.type) && profile.seen.fraction > 0 ? 'point' : undefined);
}

/** That 12.345 has too many decimals for its column is no reason to read it as twelve thousand. */
function isUnproven(reading: Reading, candidates: readonly Candidate[], profile: Profile): boolean {
  const { spelling } = reading;
  const guessed = candidates.some((candidate) => candidate.reading === reading && candidate.witness !== undefined);
  return guessed && (spelling === 'point' || spelling === 'comma') && profile.seen[spelling] === 0;
}

/** Unless semicolons separate the fields, "1,2" may be a list, and 10.100.200 an address. */
const mayBeCodes = ({ traits }: Question, { spelling, type }: Reading, { seen, values }: Profile): boolean =>
  spelling === 'comma' && traits.csv !== 'semicolon' && (isInteger(type) || seen.shortList === values);

/** The spelling that a field's values settle by themselves, which is evidence for the fields beside it. */
export function provedSpelling(
  question: Question,
  candidates: readonly Candidate[],
  profile: Profile,
): string | undefined {
  if (!profile.misfits.includes(0)) return undefined;
  const readings = holding(candidates, profile);
  const best = readings[0] as Reading;
  if (isUnproven(best, candidates, profile) || mayBeCodes(question, best, profile)) return undefined;
  const spellings = readings.map((reading) => spellingProved(reading, profile));
  const [first] = spellings;
  return first && !spellings.includes(RIVALS[first] ?? '') ? first : undefined;
}

function asText(question: Question, best: Reading | undefined, profile: Profile, support: TypeSupport): Verdict {
  const reading = readingOf(TEXT, support);
  if (question.traits.csv && profile.seen.shortYear === profile.values) return { reading, doubt: 'century' };
  const { values, seen } = profile;
  const misfits = Math.min(...profile.misfits.map((count) => count ?? values));
  const near = (cause: NearMiss['cause']): Verdict => ({ reading, nearly: { cause, reading: best } });
  const kinds = question.traits.jsonKinds;
  if (kinds?.has('number') && kinds.has('string') && seen.plainNumber >= values / 2) return near('json-kinds');
  if (seen.dressedNumber > 0 && seen.dressedNumber + seen.plainNumber >= values) return near('signs');
  if (seen.nullMarker === values && question.traits.csv) return near('markers');
  if (seen.localDate === values && misfits === values && seen.longFraction === 0)
    return { reading, nearly: { cause: 'dates' } };
  // Leading zeros are text on purpose.
  if (!best || seen.leadingZero >= misfits) return { reading };
  if (seen.longFraction >= misfits || (seen.plainNumber === values && seen.longNumber >= misfits))
    return near('digits');
  if (misfits < values && misfits === seen.nullMarker) return near('markers');
  return misfits <= values / 2 ? near('strays') : { reading };
}

/** `evidence` holds the spellings that the other fields have proved. */
export function decide(
  question: Question,
  candidates: readonly Candidate[],
  profile: Profile,
  evidence: ReadonlySet<string>,
  support: TypeSupport,
): Verdict {
  const isNew = startingType(question) === undefined;
  if (isNew && profile.values === 0) return { reading: readingOf(TEXT, support, { nothing: profile.blanks === 0 }) };
  const readings = holding(candidates, profile);
  const best = readings[0];
  const mayBeText = isNew && question.format === undefined;
  if (best === undefined || (mayBeText && !profile.misfits.includes(0)))
    return asText(question, best, profile, support);

  if (mayBeText && profile.seen.version > 0)
    return { reading: readingOf(TEXT, support), nearly: { cause: 'versions' } };

  const spelling = spellingProved(best, profile);
  const rival = readings.find((reading) => spelling !== undefined && reading.spelling === RIVALS[spelling]);
  const attested = (name: string | undefined): boolean =>
    evidence.has(name ?? '') && !evidence.has(RIVALS[name ?? ''] ?? '');
  const { csv } = question.traits;
  if (!rival && isUnproven(best, candidates, profile) && !attested(spelling)) {
    if (spelling !== 'comma' || csv === 'semicolon') return { reading: best, doubt: 'number' };
    const misfits = candidates.map(({ reading }, index) => (reading.spelling ? undefined : profile.misfits[index]));
    return decide(question, candidates, { ...profile, misfits }, evidence, support);
  }
  if (!rival) {
    const unlikely = evidence.has('point') || (mayBeCodes(question, best, profile) && !evidence.has('comma'));
    const inferredComma = mayBeText && spelling === 'comma' && csv !== 'semicolon';
    if (!inferredComma || !unlikely) return { reading: best, spelling };
    return { reading: readingOf(TEXT, support), nearly: { cause: 'separators' } };
  }
  const plainIsUsual = best.spelling === undefined && csv !== 'semicolon';
  if (attested(spelling) || (plainIsUsual && !attested(rival.spelling))) return { reading: best, spelling };
  if (attested(rival.spelling) && !(plainIsUsual && csv === 'comma'))
    return { reading: rival, spelling: rival.spelling };
  return { reading: best, doubt: isNumber(best.type) ? 'number' : 'day-month' };
}
