/** Bundles the command line into dist/. With `--clean`, removes at once whatever earlier builds left there. */
import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import writeFileAtomic from 'write-file-atomic';
import manifest from '../package.json' with { type: 'json' };
import { bytecodeOf, loadBundle, scripts } from './bundle-loader.ts';
import { rehearse } from './rehearsal.ts';

const DIST = resolve('dist');
/** A command that is running may still load a bundle of the build that it started with. */
const KEEP_OLD_BUNDLES_MS = 60 * 60 * 1000;

/** Each of these only passes a large library on, and becomes a bundle of its own, to be loaded on first use. */
const LIBRARIES = ['core/staging/engine.ts', 'providers/azure/sdk.ts', 'providers/sqlserver/tds/driver.ts'];

/** The other packages are bundled, since one file loads several times faster than a package's many. */
const NATIVE = ['@duckdb/node-bindings'];

/** tedious is only ever handed tokens, and its own import of @azure/identity would be most of its loading time. */
const tediousWithoutIdentity: Plugin = {
  name: 'tedious-without-identity',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^@azure\/identity$/ }, ({ path, importer }) =>
      /node_modules.tedious/.test(importer) ? { path, namespace: 'unused' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: '' }));
  },
};

/** The bundle of each module that has one, by the module's path. */
const bundles = new Map<string, string>();
const inputs = new Set<string>();
const written = new Set<string>();

const inOtherBundles: Plugin = {
  name: 'in-other-bundles',
  setup({ onResolve }) {
    onResolve({ filter: /\.ts$/ }, ({ path, resolveDir }) => {
      const bundle = bundles.get(resolve(resolveDir, path));
      return bundle ? { path: `./${bundle}`, external: true } : undefined;
    });
  },
};

async function write(name: string, content: string | Buffer, mode = 0o644): Promise<void> {
  written.add(name);
  await writeFileAtomic(join(DIST, name), content, { fsync: false, mode });
}

async function compile(entry: string, options: BuildOptions): Promise<string> {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20.19',
    supported: { 'dynamic-import': false },
    external: NATIVE,
    alias: {
      'string-width': './cmd/views/width.ts',
      'web-tree-sitter': './node_modules/web-tree-sitter/web-tree-sitter.cjs',
    },
    plugins: [tediousWithoutIdentity, inOtherBundles],
    // Names are kept, for stack traces.
    minifySyntax: true,
    minifyWhitespace: true,
    logLevel: 'warning',
    ...options,
    metafile: true,
    write: false,
  }).catch(() => process.exit(1));
  for (const input of Object.keys(metafile.inputs)) inputs.add(input);
  return outputFiles[0]?.text ?? '';
}

/** A bundle is named by its content, so that bytecode never meets any source but its own. */
async function bundle(entry: string): Promise<string> {
  const head = `(function (module, exports, require, __filename, __dirname) { 'use strict';`;
  const text = await compile(entry, {
    banner: { js: `${head} const __url = require('node:url').pathToFileURL(__filename).href;` },
    footer: { js: '})' },
    define: { 'import.meta.url': '__url' },
  });
  const name = `${basename(entry, '.ts')}-${createHash('sha256').update(text).digest('hex').slice(0, 12)}.cjs`;
  bundles.set(resolve(entry), name);
  await write(name, text);
  return name;
}

/** Bundled packages' licences travel with their code. */
async function licences(): Promise<string> {
  const folders = [...inputs].flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const texts = [...new Set(folders)].sort().map(async (folder) => {
    const file = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
    return `${basename(folder)}\n\n${file ? await readFile(join(folder, file), 'utf8') : ''}`;
  });
  return (await Promise.all(texts)).join('\n\n');
}

await mkdir(DIST, { recursive: true });
for (const library of LIBRARIES) loadBundle(join(DIST, await bundle(library)));
const program = await bundle('cmd/run.ts');
await rehearse((loadBundle(join(DIST, program)) as typeof import('../cmd/run.ts')).run);
for (const [path, script] of scripts) await write(bytecodeOf(basename(path)), script.createCachedData());
await write('licenses.txt', await licences());
await write('package.json', JSON.stringify({ type: 'commonjs' }));

const throughLoader: Plugin = {
  name: 'through-loader',
  setup: ({ onLoad }) =>
    onLoad({ filter: /cmd.run\.ts$/ }, () => ({
      contents: `import { loadBundle } from '../scripts/bundle-loader.ts';
        export const { run } = loadBundle(require('node:path').join(__dirname, '${program}'));`,
    })),
};
// The entry point goes last, so no command ever sees half a build.
await write(basename(manifest.bin.sinkform), await compile('cmd/main.ts', { plugins: [throughLoader] }), 0o755);

const oldest = process.argv.includes('--clean') ? Infinity : Date.now() - KEEP_OLD_BUNDLES_MS;
for (const name of (await readdir(DIST)).filter((found) => !written.has(found))) {
  const found = await stat(join(DIST, name)).catch(() => undefined);
  if (found && found.mtimeMs < oldest) await rm(join(DIST, name), { recursive: true, force: true });
}
