import picomatch from 'picomatch';
import { Failure } from '../../core/diagnostics.ts';

const MAX_GLOB_LENGTH = 1024;
/** A glob becomes a regular expression, whose worst case grows with the power of its stars. */
const MAX_STARS = 12;

/** Without the `s` flag, `**` would pass over a name that holds a line break. */
const OPTIONS = { noextglob: true, nonegate: true, fastpaths: false, posix: true, windows: false, flags: 's' };

/** What tools leave beside the data: markers, checksums, lock files and unfinished transfers. */
const LITTER = new RegExp(
  [
    /(?<=^|\/)(_temporary|_spark_metadata|__MACOSX)(?=\/)/,
    /(?<=^|\/)(_SUCCESS|_metadata|_common_metadata|Thumbs\.db|desktop\.ini)$/,
    /(?<=^|\/)(~\$|_started_(?=\d+$)|_committed_(?=(vacuum)?\d+$))/,
    /(\.crc|\.tmp|\.filepart|\.crdownload|\._COPYING_|_\$folder\$|:Zone\.Identifier|~)$/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);

export const escapeGlob = (name: string): string => name.replace(/[\\*?[\]{}]|^!/g, '\\$&');
export const unescapeGlob = (glob: string): string => glob.replace(/\\(.)/g, '$1');
export const hasWildcard = (glob: string): boolean => /[*?]/.test(glob.replace(/\\./g, ''));
export const hasBrackets = (glob: string): boolean => /[[{]/.test(glob.replace(/\\./g, ''));
const isPlain = (glob: string): boolean => !hasWildcard(glob) && !hasBrackets(glob);

/** Checks a glob and splits it at its slashes. One that ends in a slash means everything below. */
export function globSegments(glob: string): string[] {
  const refuse = (reason: string, remedy: string): Failure =>
    new Failure({
      summary: 'A glob cannot be used',
      detail: `${JSON.stringify(glob.slice(0, 200))} ${reason}.`,
      remedy,
    });
  const segments = glob.split('/').filter((segment) => segment !== '' && segment !== '.');
  if (glob.startsWith('/') || segments.some((segment) => unescapeGlob(segment) === '..')) {
    throw refuse("leaves the source's folder", "Move the source's path up, and write the glob relative to it.");
  }
  if (glob.startsWith('!')) throw refuse('starts with "!"', 'List the files to leave out in skip_files.');
  if (glob.length > MAX_GLOB_LENGTH || (glob.match(/\*+/g)?.length ?? 0) > MAX_STARS) {
    throw refuse(`has more than ${MAX_GLOB_LENGTH} characters or ${MAX_STARS} stars`, 'Write a list of simpler globs.');
  }
  if (segments.length === 0 && !glob.endsWith('/')) throw refuse('names no file', 'Write "**" for every file.');
  return glob.endsWith('/') ? [...segments, '**'] : segments;
}

/** The files below `base` that a glob names, less hidden files and litter that only a wildcard matched. */
export function wanted<File extends { path: string }>(glob: string, base: string, files: readonly File[]): File[] {
  const pathOf = ({ path }: File): string => (base ? path.slice(base.length + 1) : path);
  return select(glob, files, pathOf, false).filter((file) => {
    const litter = LITTER.exec(pathOf(file));
    return !litter || unescapeGlob(glob).includes(litter[0]);
  });
}

/** Plain paths are looked up all at once, since adopting a table may name thousands. */
export function skipped<File extends { path: string }>(globs: readonly string[], files: readonly File[]): Set<File> {
  const patterns = globs.map((glob) => globSegments(glob).join('/'));
  const names = new Set(patterns.filter(isPlain).map((pattern) => foldExtension(unescapeGlob(pattern))));
  return new Set([
    ...files.filter(({ path }) => names.size > 0 && names.has(foldExtension(path))),
    ...patterns.flatMap((pattern) => (isPlain(pattern) ? [] : select(pattern, files, ({ path }) => path, true))),
  ]);
}

/** Brackets and braces are part of a name where some file has that name, and glob syntax otherwise. */
function select<File>(glob: string, files: readonly File[], pathOf: (file: File) => string, dot: boolean): File[] {
  const matching = (pattern: string): File[] => {
    const matches = matcher(pattern, dot);
    return files.filter((file) => matches(pathOf(file)));
  };
  const literally = matching(quote(glob, /\\.|[[\]{}()|+@!^$"]/g));
  return literally.length > 0 || !hasBrackets(glob) ? literally : matching(quote(glob, /\\.|\[[!^]|[()|+@!^$"]/g));
}

/** Escapes the single characters that `special` finds, and leaves the pairs. */
const quote = (glob: string, special: RegExp): string =>
  glob.replace(special, (found) => (found.length === 1 ? `\\${found}` : found));

/** Most datasets have the same glob below their own folder. */
const expressions = new Map<string, RegExp>();

function matcher(pattern: string, dot: boolean): (path: string) => boolean {
  const folded = foldExtension(pattern);
  if (isPlain(pattern)) {
    const name = unescapeGlob(folded);
    return (path) => path.length === name.length && foldExtension(path) === name;
  }
  const key = `${dot} ${folded}`;
  const expression = expressions.get(key) ?? picomatch.makeRe(folded, { dot, ...OPTIONS });
  expressions.set(key, expression);
  return (path) => expression.test(path) || expression.test(foldExtension(path));
}

const foldExtension = (path: string): string =>
  path.replace(/\.[a-z0-9]+(\.gz)?$/i, (extension) => extension.toLowerCase());
