import { fromTicks } from '../staging/convert.ts';
import { literal } from '../staging/sql.ts';
import type { ColumnType } from './column-type.ts';
import { bind, groups, matches, roundTrip, when } from './expression.ts';

/** SQL that reads text as a date or timestamp, and gives NULL unless it is one that the type holds exactly. */

const TICKS_PER_MINUTE = 600_000_000n;
const TICKS_PER_DAY = TICKS_PER_MINUTE * 1440n;
const FIRST_TICK = -719_162n * TICKS_PER_DAY;
const LAST_TICK = 2_932_897n * TICKS_PER_DAY - 1n;

const YEAR = '(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])';
const DATE = `${YEAR}-[0-9]{2}-[0-9]{2}`;
const MINUTE = '(?:[01][0-9]|2[0-3]):[0-5][0-9]';
const ZONE = '(?:[Zz]|UTC|GMT|[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?)';
const ISO = `(${DATE})(?:[Tt ](${MINUTE})(?::([0-5][0-9])(?:[.,]([0-9]{1,12}))?)? ?(${ZONE})?)?`;

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const MONTH_NAME = `(?i:sept|${MONTHS.map((month) => `${month.slice(0, 3)}(?:${month.slice(3)})?`).join('|')})`;
const CLOCK = `(?:,?[ T]([0-9]{1,2}):([0-9]{2})(:[0-9]{2}(?:[.,][0-9]+)?)?[ \u202f]?([AaPp][Mm])? ?(${ZONE})?)?`;

interface Layout {
  readonly pattern: string;
  readonly order: readonly string[];
}

const SMALL = '([0-9]{1,2})';
const UNAMBIGUOUS: readonly Layout[] = [
  { pattern: `([0-9]{4})[-/.]${SMALL}[-/.]${SMALL}`, order: ['y', 'm', 'd'] },
  { pattern: `(${MONTH_NAME})\\.? ${SMALL},? ([0-9]{4})`, order: ['m', 'd', 'y'] },
  { pattern: `${SMALL}[- ](${MONTH_NAME})\\.?[- ]([0-9]{4})`, order: ['d', 'm', 'y'] },
];
const DAY_FIRST: Layout = { pattern: `${SMALL}[-/.]${SMALL}[-/.]([0-9]{4})`, order: ['d', 'm', 'y'] };
// Nobody writes the month first with dots.
const MONTH_FIRST: Layout = { pattern: `${SMALL}[-/]${SMALL}[-/]([0-9]{4})`, order: ['m', 'd', 'y'] };

/** Each spelling reads ISO 8601 too. */
const LAYOUTS: Readonly<Record<string, readonly Layout[]>> = {
  named: UNAMBIGUOUS,
  dmy: [DAY_FIRST, ...UNAMBIGUOUS],
  mdy: [MONTH_FIRST, ...UNAMBIGUOUS],
};

/** A date with dots that is not padded, as version numbers are written. */
export const VERSION = '[0-9]{4}\\.([1-9]\\.[0-9]{1,2}|[0-9]{1,2}\\.[1-9])';

/** What a value looks like that needs each spelling. */
export const TIME_WITNESSES = {
  iso: `${DATE}.*`,
  named: `(?:[0-9]{4}[/.][0-9]{1,2}[-/.]|[0-9]{4}-[0-9]-|[0-9]{4}-[0-9]{2}-(?:[0-9]\\b|[0-9]{2} (?:[0-9]:|.*[Mm]$))|${MONTH_NAME}\\.? [0-9]|[0-9]{1,2}[- ]${MONTH_NAME}).*`,
  dmy: `${DAY_FIRST.pattern}.*`,
  mdy: `${MONTH_FIRST.pattern}.*`,
  shortYear: `(?:[0-3]?[0-9]/[0-3]?[0-9]/|[0-3][0-9]\\.[01][0-9]\\.|[0-3]?[0-9][- ]${MONTH_NAME}[- ])[0-9]{2}${CLOCK}`,
};

function layoutAsIso(text: string, { pattern, order }: Layout): string {
  const abbreviations = `[${MONTHS.map((month) => literal(month.slice(0, 3))).join(', ')}]`;
  const month = `coalesce(TRY_CAST(g['m'] AS INTEGER), list_position(${abbreviations}, lower(left(g['m'], 3))))`;
  const hour = `CASE WHEN g['half'] = '' THEN g['h']::INTEGER
    WHEN g['h']::INTEGER <= 12 THEN g['h']::INTEGER % 12 + if(lower(g['half']) = 'pm', 12, 0) END`;
  const two = (number: string): string => `lpad((${number})::VARCHAR, 2, '0')`;
  const iso = `g['y'] || '-' || ${two(month)} || '-' || ${two("g['d']")} ||
    CASE WHEN g['h'] = '' THEN '' ELSE 'T' || ${two(hour)} || ':' || g['i'] || g['s'] || g['z'] END`;
  return bind('g', groups(text, pattern + CLOCK, [...order, 'h', 'i', 's', 'half', 'z']), iso);
}

function patternAsIso(text: string, pattern: string): string {
  // strptime would fold an offset into the time, and `timestamptz` keeps it.
  if (pattern.endsWith('%z')) {
    const local = `regexp_replace(${text}, ' ?${ZONE}$', '')`;
    return `(${patternAsIso(local, pattern.slice(0, -2).trimEnd())} || regexp_extract(${text}, '${ZONE}$'))`;
  }
  const hasClock = /%-?[HIMSTXcfgnZz]/.test(pattern);
  // %f stops at six digits, and %n at the year 2262.
  const rewritten = [...new Set([pattern.replace('%n', '%f'), pattern.replace('%f', '%n')])].map((each) => {
    const layout = `%Y-%m-%d${hasClock ? `T%H:%M:%S.%${each.includes('%n') ? 'n' : 'f'}` : ''}`;
    return `strftime(try_strptime(${text}, ${literal(each)}), '${layout}')`;
  });
  // strptime takes 24 for the year 0024, and the word "infinity" for 1900.
  const year = pattern.includes('%Y') ? `contains(${text}, iso[:4])` : `regexp_matches(${text}, '[0-9]')`;
  return bind('iso', `coalesce(${rewritten.join(', ')})`, when(year, 'iso'));
}

function asIso(text: string, spelling: string | undefined): string {
  if (spelling === undefined) return text;
  const layouts = Object.hasOwn(LAYOUTS, spelling) ? LAYOUTS[spelling] : undefined;
  // Beside a pattern that looks like it with day and month swapped, ISO 8601 cannot be told apart.
  if (/^%Y-%-?d/.test(spelling)) return patternAsIso(text, spelling);
  if (layouts === undefined) return `coalesce(${patternAsIso(text, spelling)}, ${text})`;
  const cases = layouts.map(
    (layout) => `WHEN ${matches(text, layout.pattern + CLOCK)} THEN ${layoutAsIso(text, layout)}`,
  );
  return `CASE ${cases.join(' ')} ELSE ${text} END`;
}

export interface TimeReading {
  readonly type: ColumnType;
  /** `named`, `dmy`, `mdy` or a strptime pattern. ISO 8601 if absent. */
  readonly spelling?: string;
  /** Fractional digits that are kept. */
  readonly digits: number;
  /** Further digits are cut. Otherwise they must be zeros. */
  readonly cut: boolean;
  /** The type was asked for, so a midnight is a date. */
  readonly lenient: boolean;
  readonly commonOnly?: boolean;
}

function fromIso(iso: string, { type, digits, cut, lenient }: TimeReading): string {
  const zoneDigits = `replace(t['zone'][2:], ':', '')`;
  const offset = `CASE WHEN t['zone'][1] IN ('+', '-') THEN if(t['zone'][1] = '-', -1, 1) *
    (${zoneDigits}[:2]::BIGINT * 60 + ('0' || ${zoneDigits}[3:])::BIGINT) ELSE 0 END`;
  const clock = `t['day'] || ' ' || coalesce(nullif(t['minute'], ''), '00:00') || ':' || lpad(t['second'], 2, '0')`;
  const fraction = `rpad(left(t['fraction'], ${digits}), 7, '0')::BIGINT`;
  const ticks = `epoch_us(TRY_CAST(${clock} AS TIMESTAMP)) * 10 + ${fraction} - (${offset}) * ${TICKS_PER_MINUTE}`;
  const conditions = [`k BETWEEN ${FIRST_TICK} AND ${LAST_TICK}`];
  if (!cut) conditions.push(`length(rtrim(t['fraction'], '0')) <= ${digits}`);
  if (type.kind === 'date')
    conditions.push(lenient ? `k % ${TICKS_PER_DAY} = 0 AND ${offset} = 0` : `t['minute'] = ''`);
  const value = type.kind === 'date' ? "TRY_CAST(t['day'] AS DATE)" : fromTicks('k', type, offset);
  const parts = groups(iso, ISO, ['day', 'minute', 'second', 'fraction', 'zone']);
  return bind('t', parts, bind('k', ticks, when(conditions.join(' AND '), value)));
}

const AMERICAN = '[0-9]{1,2}/[0-9]{1,2}/[1-9][0-9]{3} (0?[1-9]|1[0-2]):[0-5][0-9]:[0-5][0-9] [AP]M';

/** The common forms, which one pattern and one cheap cast settle. */
function commonForm(text: string, { type, digits, spelling }: TimeReading): string {
  if (type.kind === 'date') return when(`strlen(${text}) = 10`, roundTrip(text, 'DATE'));
  const fraction = digits === 0 ? '' : `(\\.[0-9]{1,${Math.min(digits, 6)}}0{0,3})?`;
  const utc = matches(text, `${DATE}[T ]${MINUTE}:[0-5][0-9]${fraction}(Z|\\+00(:00)?)?`);
  const american = `WHEN ${matches(text, AMERICAN)} THEN try_strptime(${text}, '%m/%d/%Y %I:%M:%S %p')`;
  const microseconds = `epoch_us(CASE WHEN ${utc} THEN TRY_CAST(${text} AS TIMESTAMP) ${spelling === 'mdy' ? american : ''} END)`;
  const native = type.kind === 'timestamp' && type.precision < 7;
  return native ? `make_timestamptz(${microseconds})` : fromTicks(`(${microseconds} * 10)`, type);
}

export function readTime(text: string, reading: TimeReading): string {
  const anyForm = when(`${text} IS NOT NULL`, fromIso(asIso(`trim(${text})`, reading.spelling), reading));
  // A pattern such as %Y-%d-%m must see every value first.
  if (reading.spelling?.includes('%')) return anyForm;
  return reading.commonOnly ? commonForm(text, reading) : `coalesce(${commonForm(text, reading)}, ${anyForm})`;
}

/** Whether a date or timestamp that arrived already typed lies in the years 1 to 9999. */
export const inCalendar = (value: string): string =>
  `CASE WHEN isfinite(${value}) THEN epoch(${value}) >= ${FIRST_TICK / 10_000_000n} AND epoch(${value}) <= ${LAST_TICK / 10_000_000n + 1n} END`;
