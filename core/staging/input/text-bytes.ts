import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { Failure } from '../../diagnostics.ts';
import { type InputFile, MAX_GZIP, MAX_RECORD_BYTES, unreadable } from './model.ts';

const CHUNK_BYTES = 1024 * 1024;
const SMALL_BYTES = 64 * 1024;
const BOM = Buffer.from('\uFEFF');
const [LINE_FEED, CARRIAGE_RETURN] = [0x0a, 0x0d];

export const isGzipped = (path: string): boolean => /\.gz$/i.test(path);

/** For a small file, three trips through the thread pool would cost several times the reading. */
function readSmall(path: string, size: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const buffer = Buffer.allocUnsafe(size);
    let length = 0;
    for (let read = 1; read > 0 && length < size; length += read)
      read = readSync(file, buffer, length, size - length, length);
    return buffer.subarray(0, length);
  } finally {
    closeSync(file);
  }
}

/** Each chunk lasts only until the next is asked for: fresh memory for every one would cost more than reading it. */
export async function* fileChunks(path: string, size: number): AsyncGenerator<Buffer> {
  if (size <= SMALL_BYTES) {
    // Signals and the renewal of locks need their turn.
    await setImmediate();
    const content = readSmall(path, size);
    if (content.length > 0) yield content;
    return;
  }
  const handle = await open(path);
  const buffers = [0, 1].map(() => Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size)));
  const readAt = (position: number): Promise<{ buffer: Buffer; bytesRead: number }> => {
    const reading = handle.read(buffers.reverse()[0] as Buffer, 0, Math.min(CHUNK_BYTES, size - position), position);
    reading.catch(() => {});
    return reading;
  };
  try {
    // The next chunk is read while this one is used.
    for (let position = 0, next = readAt(0); ; ) {
      const { buffer, bytesRead } = await next;
      if (bytesRead === 0) return;
      position += bytesRead;
      next = readAt(position);
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await handle.close();
  }
}

async function* copied(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) yield Buffer.from(chunk);
}

async function* gunzipped(file: InputFile, stored: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
  let length = 0;
  for await (const chunk of pipeline(Readable.from(copied(stored), { objectMode: false }), gunzip, () => {})) {
    length += chunk.length;
    if (length > Math.max(MAX_GZIP.fromBytes, MAX_GZIP.ratio * Math.min(gunzip.bytesWritten, file.size))) {
      const cause = `it expands to more than the limit of ${MAX_GZIP.ratio} times its size`;
      throw unreadable(file, undefined, cause, 'Unpack the file first, or set it aside with skip_files.');
    }
    yield chunk;
  }
}

/** A text file's content as UTF-8, after gzip and `encoding`. */
export async function* textChunks(file: InputFile, encoding?: string, size = file.size): AsyncGenerator<Buffer> {
  const stored = fileChunks(file.localPath, size);
  const bytes = isGzipped(file.source.path) ? gunzipped(file, stored) : stored;
  try {
    if (encoding === undefined) return yield* bytes;
    const decoder = new TextDecoder(encoding, { fatal: true });
    let first = true;
    for await (const chunk of bytes) {
      // Almost any bytes decode as something. In UTF-16, though, every line end and separator has a zero byte.
      const marked = bomLength(chunk) > 0 && decoder.encoding !== 'utf-8';
      const narrow = first && decoder.encoding.startsWith('utf-16') && !chunk.includes(0);
      if (first && (marked || narrow)) throw notInEncoding(file, 1, encoding);
      first = false;
      yield Buffer.from(decoder.decode(chunk, { stream: true }));
    }
    yield Buffer.from(decoder.decode());
  } catch (cause) {
    const code = cause instanceof Error && 'code' in cause ? String(cause.code) : '';
    if (code.startsWith('Z_')) throw unreadable(file, undefined, 'it is not a whole gzip file');
    if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') throw notInEncoding(file, undefined, encoding);
    throw cause;
  }
}

export function notInEncoding(file: InputFile, row: number | undefined, encoding = 'UTF-8'): Failure {
  return unreadable(
    file,
    row,
    `its text is not ${encoding}`,
    'Set the dataset\'s encoding, such as encoding = "windows-1252" or encoding = "utf-16le".',
  );
}

export const bomLength = (bytes: Buffer): number => (bytes.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0);

/** How much text the first `file.from` bytes hold. */
export async function consumedTextLength(file: InputFile, encoding?: string): Promise<number> {
  if (encoding === undefined && !isGzipped(file.source.path)) return file.from;
  let length = 0;
  if (file.from > 0) for await (const chunk of textChunks(file, encoding, file.from)) length += chunk.length;
  return length;
}

/** Whether the bytes that were consumed ended with a whole record: a line ends on one side of the join. */
export async function grewAtLineEnd(file: InputFile, encoding?: string): Promise<boolean> {
  const join = await consumedTextLength(file, encoding).catch((cause: unknown) => {
    if (cause instanceof Failure) return undefined;
    throw cause;
  });
  if (join === undefined) return false;
  let offset = 0;
  for await (const chunk of textChunks(file, encoding)) {
    const around = [chunk[join - offset - 1], chunk[join - offset]];
    if (around.some((byte) => byte === LINE_FEED || byte === CARRIAGE_RETURN)) return true;
    offset += chunk.length;
    if (offset > join) return false;
  }
  return true;
}

export interface RecordScanner {
  /** The row that is being read, for messages. */
  readonly row: number;
  /** Takes the whole records from `start` on, and returns where it stopped. `offset` is the place of `bytes` in the text. */
  scan(bytes: Buffer, start: number, offset: number, last: boolean): number;
}

/** Refuses text that is not UTF-8. `bytes` start in row `row`, and may end inside a character unless they are `whole`. */
export function checkEncoding(file: InputFile, bytes: Buffer, row: number, whole: boolean): void {
  // UTF-16 without a byte-order mark can be valid UTF-8.
  if (row === 1 && bytes.subarray(0, 2).includes(0)) throw notInEncoding(file, 1);
  let end = bytes.length;
  if (!whole) while (end > bytes.length - 4 && (bytes[end - 1] ?? 0) >= 0x80 && (bytes[--end] as number) < 0xc0);
  if (isUtf8(bytes.subarray(0, end))) return;
  const lines = bytes.toString('latin1').split(/\r\n?|\n/);
  throw notInEncoding(file, row + lines.findIndex((line) => !isUtf8(Buffer.from(line, 'latin1'))));
}

/** Feeds a file's text to a scanner, carrying each unfinished record over to the next chunk. */
export async function scanText(
  file: InputFile,
  encoding: string | undefined,
  scanner: RecordScanner,
  signal: AbortSignal,
): Promise<void> {
  let window = Buffer.alloc(0);
  let pending = 0;
  let offset = 0;
  const take = (last: boolean): void => {
    const bytes = window.subarray(0, pending);
    checkEncoding(file, bytes, scanner.row, last);
    const end = scanner.scan(bytes, offset === 0 ? bomLength(bytes) : 0, offset, last);
    pending = bytes.copy(window, 0, end);
    offset += end;
  };
  for await (const chunk of textChunks(file, encoding)) {
    signal.throwIfAborted();
    if (pending + chunk.length > window.length)
      window = Buffer.concat([window.subarray(0, pending)], 2 * pending + chunk.length);
    pending += chunk.copy(window, pending);
    take(false);
    if (pending > MAX_RECORD_BYTES) {
      const cause = `a record is longer than the limit of ${MAX_RECORD_BYTES / 1024 / 1024} MB, or a quote is never closed`;
      throw unreadable(file, scanner.row, cause);
    }
  }
  take(true);
}
