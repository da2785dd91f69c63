import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

/** The bundles that have been loaded, by path. */
export const scripts = new Map<string, Script>();
const loaded = new Map<string, { exports: unknown }>();

/** Bytecode suits only the Node that made it. */
export const bytecodeOf = (bundle: string): string =>
  bundle.replace(/\.cjs$/, `.${process.version}-${process.platform}-${process.arch}.bytecode`);

/** `require`, with any bytecode that the build left beside the bundle, which halves the time to start. */
export function loadBundle(path: string): unknown {
  const module = loaded.get(path) ?? { exports: {} };
  if (scripts.has(path)) return module.exports;
  const cachedData = existsSync(bytecodeOf(path)) ? readFileSync(bytecodeOf(path)) : undefined;
  const script = new Script(readFileSync(path, 'utf8'), { filename: path, cachedData });
  const folder = dirname(path);
  const fromPackage = createRequire(path);
  const require = (name: string): unknown =>
    name.startsWith('./') ? loadBundle(join(folder, name)) : fromPackage(name);
  script.runInThisContext()(module, module.exports, require, path, folder);
  scripts.set(path, script);
  loaded.set(path, module);
  return module.exports;
}
