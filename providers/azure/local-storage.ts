import { type BigIntStats, constants, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { copyFile, link, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { Failure } from '../../core/diagnostics.ts';
import type { ReadOptions, Storage, StoredFile } from '../../core/storage.ts';
import { flush, linkIfAbsent, makeFolder, throughDraft } from './durable-files.ts';
import { errorCode, isAbsent, localFailure, locally, unlessAbsent } from './local-failure.ts';
import { belowRoot, byPath, changedUnderfoot, joinPath, targetExists, withinRoot } from './storage-path.ts';

const CHUNK_BYTES = 1 << 20;

interface Entries {
  files: StoredFile[];
  folders: string[];
}

/** A local folder. Small things use synchronous calls, which cost a fraction of a trip through the thread pool. */
export class LocalStorage implements Storage {
  readonly description: string;

  /** `root` is absolute. */
  constructor(root: string) {
    this.description = root;
  }

  async list(folder: string): Promise<Entries | undefined> {
    const entries = this.#entries(withinRoot(folder, this.description));
    return entries && { files: entries.files.sort(byPath), folders: entries.folders.sort() };
  }

  async listDeep(folder: string): Promise<StoredFile[]> {
    const files: StoredFile[] = [];
    const visit = (path: string, above: readonly string[]): void => {
      const real = realpathOf(this.localPath(path));
      // A link to a folder that holds the link would be walked for ever.
      if (real === undefined || above.some((ancestor) => ancestor.startsWith(real))) return;
      const entries = this.#entries(path);
      for (const file of entries?.files ?? []) files.push(file);
      for (const name of entries?.folders ?? []) visit(joinPath(path, name), [...above, real]);
    };
    await locally(`list ${this.localPath(folder)}`, () => visit(withinRoot(folder, this.description), []));
    return files.sort(byPath);
  }

  async stat(path: string): Promise<StoredFile | undefined> {
    const file = this.localPath(path);
    const stats = await locally(`read ${file}`, () => statOf(file));
    return stats?.isFile() ? storedFile(withinRoot(path, this.description), stats) : undefined;
  }

  async read(path: string): Promise<Buffer | undefined> {
    const file = this.localPath(path);
    try {
      // Many reads find nothing, and an exception costs more than a look.
      return statSync(file, { throwIfNoEntry: false }) && readFileSync(file);
    } catch (thrown) {
      if (isAbsent(thrown) || errorCode(thrown) === 'EISDIR') return undefined;
      throw localFailure(thrown, `read ${file}`);
    }
  }

  async *stream(path: string, { start = 0, end = Infinity, tag }: ReadOptions = {}): AsyncIterable<Buffer> {
    const file = this.localPath(path);
    try {
      const handle = await open(file, 'r');
      try {
        const opened = await handle.stat({ bigint: true });
        if (tag !== undefined && tagOf(opened) !== tag) throw changedUnderfoot(file);
        const stop = Math.min(end, Number(opened.size));
        for (let position = start; position < stop; ) {
          const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, stop - position));
          const { bytesRead } = await handle.read(chunk, 0, chunk.length, position);
          const rewritten = tag !== undefined && tagOf(await handle.stat({ bigint: true })) !== tag;
          if (bytesRead === 0 || rewritten) throw changedUnderfoot(file);
          position += bytesRead;
          yield chunk.subarray(0, bytesRead);
        }
      } finally {
        await handle.close();
      }
    } catch (thrown) {
      throw isAbsent(thrown) ? changedUnderfoot(file) : localFailure(thrown, `read ${file}`);
    }
  }

  localPath(path: string): string {
    return join(this.description, withinRoot(path, this.description));
  }

  async fetch(path: string): Promise<string> {
    if (!(await this.stat(path))) throw changedUnderfoot(this.localPath(path));
    return this.localPath(path);
  }

  putIfAbsent(path: string, content: Buffer): Promise<boolean> {
    return this.#write(
      path,
      content,
      async (draft, target) => (await linkIfAbsent(draft, target)) || readFileSync(target).equals(content),
    );
  }

  put(path: string, content: Buffer): Promise<void> {
    return this.#write(path, content, rename);
  }

  async upload(path: string, localFile: string): Promise<void> {
    const target = this.#target(path);
    const fill = async (draft: string): Promise<void> => {
      const file = realpathSync.native(localFile);
      await link(file, draft).catch(() => copyFile(file, draft, constants.COPYFILE_FICLONE));
      await flush(draft);
    };
    const stored = await locally(`write ${target}`, () =>
      throughDraft(target, fill, (draft) => linkIfAbsent(draft, target)),
    );
    if (!stored) throw targetExists(target);
  }

  async remove(path: string): Promise<void> {
    const target = this.#target(path);
    if (await this.stat(path)) await locally(`remove ${target}`, () => rm(target, { force: true }));
  }

  async removeFolder(folder: string): Promise<void> {
    const target = this.#target(folder);
    await locally(`remove ${target}`, async () => {
      if (statOf(target)?.isDirectory()) await rm(target, { recursive: true, force: true });
    });
  }

  async moveFolder(from: string, to: string): Promise<void> {
    const [source, target] = [this.#target(from), this.#target(to)];
    await locally(`move ${source} to ${target}`, async () => {
      // Where letter case is ignored, a folder that only changes its case finds itself at the target.
      const itself =
        source !== target && source.toLowerCase() === target.toLowerCase() && realpathOf(source) === realpathOf(target);
      if (existsSync(target) && !itself) throw targetExists(target);
      await makeFolder(dirname(target));
      await rename(source, target);
      await Promise.all([flush(dirname(source)), flush(dirname(target))]);
    });
  }

  #target(path: string): string {
    return join(this.description, belowRoot(path, this.description));
  }

  async #write<T>(path: string, content: Buffer, publish: (draft: string, target: string) => Promise<T>): Promise<T> {
    const target = this.#target(path);
    const fill = (draft: string): Promise<void> => writeFile(draft, content, { flag: 'wx', flush: true });
    return locally(`write ${target}`, () => throughDraft(target, fill, (draft) => publish(draft, target)));
  }

  #entries(folder: string): Entries | undefined {
    const directory = join(this.description, folder);
    try {
      const found = unlessAbsent(() => readdirSync(directory, { withFileTypes: true }));
      if (!found) return undefined;
      const entries: Entries = { files: [], folders: [] };
      for (const entry of found) {
        const { name } = entry;
        const plainFolder = entry.isDirectory() && !name.includes('\uFFFD');
        const stats = plainFolder ? undefined : statOf(directory + sep + name);
        if (plainFolder || stats?.isDirectory()) entries.folders.push(name);
        else if (stats?.isFile()) entries.files.push(storedFile(joinPath(folder, name), stats));
        else if (!stats && name.includes('\uFFFD')) throw unreadableName(join(directory, name));
      }
      return entries;
    } catch (thrown) {
      throw localFailure(thrown, `list ${directory}`);
    }
  }
}

const statOf = (path: string): BigIntStats | undefined =>
  unlessAbsent(() => statSync(path, { bigint: true, throwIfNoEntry: false }));

/** With a closing separator, so that one folder holds another exactly when the other starts with it. */
const realpathOf = (folder: string): string | undefined => unlessAbsent(() => join(realpathSync.native(folder), sep));

const tagOf = ({ size, mtimeNs, ctimeNs, ino }: BigIntStats): string =>
  `${size.toString(36)}-${mtimeNs.toString(36)}-${ctimeNs.toString(36)}-${ino.toString(36)}`;

const storedFile = (path: string, stats: BigIntStats): StoredFile => ({
  path,
  size: Number(stats.size),
  modified: Number(stats.mtimeMs),
  tag: tagOf(stats),
});

const unreadableName = (path: string): Failure =>
  new Failure({
    summary: 'A file name is not UTF-8',
    detail: `${path} cannot be opened by that name, and passing over it might lose rows.`,
    remedy: 'Rename it.',
  });
