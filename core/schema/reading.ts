import { canonicalText, widened } from '../staging/convert.ts';
import { type ColumnType, type DeclaredType, engineType, isText } from './column-type.ts';
import { bind, matches, utf16Length, when } from './expression.ts';
import { readNumber } from './read-number.ts';
import { inCalendar, readTime, VERSION } from './read-time.ts';
import { holdsAll, isNumber, isTemporal, lengthOf, storedType, type TypeSupport } from './widening.ts';

/** One way to take a field's values into a column. */
export interface Reading {
  /** What each value must be. */
  readonly as: DeclaredType;
  /** What it is held as. */
  readonly type: ColumnType;
  readonly spelling?: string;
  /** The type was asked for and not inferred, so that other spellings of the same value are welcome. */
  readonly lenient?: boolean;
  /** Fractional digits of a second beyond the type's are cut. */
  readonly cut?: boolean;
  /** A further condition on `$value`, from a live column that holds less than its type. */
  readonly fits?: string;
  /** Nothing has settled what 1.234 or 2024.1.5 means here, so such a value does not fit. */
  readonly wary?: boolean;
  /** Numbers and times in any but their common forms read as NULL, by far smaller SQL. */
  readonly commonOnly?: boolean;
  /** No value fits: the column is undecided. */
  readonly nothing?: boolean;
}

export interface ReadingSupport extends TypeSupport {
  readonly nonFiniteDoubles: boolean;
}

/** For text that sinkform wrote itself, which no destination's limits apply to. */
export const ANY_VALUE: ReadingSupport = {
  timestampPrecision: 7,
  boundedText: false,
  richTypes: true,
  nonFiniteDoubles: true,
};

export const readingOf = (as: DeclaredType, support: TypeSupport, rest: Partial<Reading> = {}): Reading => ({
  as,
  type: storedType(as, support),
  ...rest,
});

/** A field in one part of the input. */
export interface Cell {
  readonly sql: string;
  /** Absent for text that has yet to be read. */
  readonly type?: ColumnType;
  /** In CSV, a blank is a missing number or date. */
  readonly blankIsNull?: boolean;
}

const TRUE_WORDS = ['true', 't', 'yes', 'y', '1'];
const FALSE_WORDS = ['false', 'f', 'no', 'n', '0'];
const POINT_OR_THOUSANDS = ' *[+-]?[1-9][0-9]{0,2}\\.[0-9]{3} *';
const UUID = '[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}';

export function readBool(text: string, lenient: boolean): string {
  // DuckDB would turn an IN into a join, and one for each such column makes wide tables slow.
  const among = (words: string[]): string =>
    matches(`lower(trim(${text}))`, (lenient ? words : words.slice(0, 1)).join('|'));
  return `CASE WHEN ${text} = 'true' THEN true WHEN ${text} = 'false' THEN false
    WHEN ${among(TRUE_WORDS)} THEN true WHEN ${among(FALSE_WORDS)} THEN false END`;
}

/** SQL for the value that `text` spells, or NULL where the reading does not hold it exactly. */
export function readText(text: string, reading: Reading, support: ReadingSupport): string {
  const { as, type, spelling, lenient = false, cut = false, commonOnly } = reading;
  if (isNumber(type)) {
    const number = readNumber(text, {
      type,
      lenient,
      commonOnly,
      spelling: spelling === 'point' || spelling === 'comma' ? spelling : undefined,
    });
    if (type.kind !== 'double' || !lenient || !support.nonFiniteDoubles) return number;
    return `coalesce(${number}, ${when(matches(text, '(?i)nan|[+-]?inf(inity)?'), `${text}::DOUBLE`)})`;
  }
  if (isTemporal(type)) {
    const asked = as.kind === 'timestamp' ? (as.precision ?? 7) : 7;
    const digits = Math.min(asked, support.timestampPrecision);
    // Asking for seven digits permits no cut to six.
    return readTime(text, { type, spelling, digits, lenient, commonOnly, cut: cut && asked <= digits });
  }
  switch (as.kind) {
    case 'bool':
      return readBool(text, lenient);
    case 'uuid': {
      const bare = `trim(${text}, ' {}')`;
      return when(matches(bare, UUID), `CAST(${bare}::UUID AS ${engineType(type)})`);
    }
    case 'binary':
      return `CASE WHEN ${matches(text, '(0x|\\\\x)([0-9a-fA-F]{2})*')} THEN unhex(${text}[3:])
        WHEN ${matches(text, '([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?')} THEN from_base64(${text}) END`;
    case 'json':
      return when(`json_valid(${text})`, text);
    default: {
      const limit = lengthOf(as);
      if (!Number.isFinite(limit)) return text;
      return `CASE WHEN strlen(${text}) <= ${limit} THEN ${text} WHEN ${utf16Length(text)} <= ${limit} THEN ${text} END`;
    }
  }
}

export const cellText = (cell: Cell): string => (cell.type ? canonicalText(cell.sql, cell.type) : cell.sql);

function readTyped(cell: Cell, from: ColumnType, reading: Reading, support: ReadingSupport): string {
  const { as, type } = reading;
  const narrowed = isText(type)
    ? as.kind !== 'string' || Number.isFinite(lengthOf(as))
    : as.kind === 'timestamp' && (as.precision ?? 7) < 6;
  if (narrowed || !holdsAll(type, from)) {
    const spelling = isText(from) ? reading.spelling : undefined;
    // Binary has no spelling of its own, so it must not be mistaken for hexadecimal text or a number.
    if (from.kind === 'binary' && !isText(type)) return `NULL::${engineType(type)}`;
    return readText(cellText(cell), { ...reading, spelling, lenient: reading.lenient || !isText(from) }, support);
  }
  const value = widened(cell.sql, from, type);
  if (isTemporal(from) && engineType(from) !== 'BIGINT' && from.kind !== 'timestamptz') {
    return when(inCalendar(cell.sql), value);
  }
  return from.kind === 'double' && !support.nonFiniteDoubles ? when(`isfinite(${cell.sql})`, value) : value;
}

/** SQL for a cell's value, or NULL where it is missing or does not fit. */
export function readCell(cell: Cell, reading: Reading, support: ReadingSupport): string {
  if (reading.nothing) return `NULL::${engineType(reading.type)}`;
  const read = cell.type ? readTyped(cell, cell.type, reading, support) : readText(cell.sql, reading, support);
  const unsettled = isTemporal(reading.type) ? ` *${VERSION} *` : POINT_OR_THOUSANDS;
  const value = reading.wary && !cell.type ? when(`NOT ${matches(cell.sql, unsettled)}`, read) : read;
  return reading.fits ? bind('stored', value, when(reading.fits.replaceAll('$value', 'stored'), 'stored')) : value;
}

/** SQL that is true where a cell holds no value for a column of this reading. */
export function isMissing(cell: Cell, reading: Reading): string {
  const blankCounts = cell.blankIsNull && (reading.nothing ? false : reading.as.kind !== 'string');
  return blankCounts ? `coalesce(trim(${cell.sql}) = '', true)` : `${cell.sql} IS NULL`;
}
