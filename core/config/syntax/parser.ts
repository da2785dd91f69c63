import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { Language, type Node, Parser } from 'web-tree-sitter';
import { readBody } from './body-reader.ts';
import { readExpression } from './expression-reader.ts';
import { SyntaxFault } from './fault.ts';
import { locateFaults } from './locate-faults.ts';
import { SourceFile } from './source-file.ts';
import type { Body, Expression } from './tree.ts';

const RUNTIME = 'web-tree-sitter/web-tree-sitter.wasm';
const GRAMMAR = '@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm';
const WASM_FLAGS = ['wasm-dynamic-tiering', 'wasm-tier-up', 'wasm-lazy-compilation'];
const TEMPLATE_END = 'END_OF_SINKFORM_TEMPLATE';
const CONTROL_CHARACTER = /[^\P{Cc}\t\n]/u;

export type Parsed<Result> = { result: Result; faults?: undefined } | { result?: undefined; faults: SyntaxFault[] };

/** Node's types leave it out. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => object;
};

/**
 * Optimising the WebAssembly would take several times as long as all the parsing, so it is compiled once and plainly.
 * That is done on this thread, because Node 24 exits without waiting for another.
 */
function compile(file: string): object {
  const bytes = readFileSync(createRequire(import.meta.url).resolve(file));
  setFlagsFromString(WASM_FLAGS.map((flag) => `--no-${flag}`).join(' '));
  const module = new WebAssembly.Module(bytes);
  // V8 takes bytecode only under the flags that it was made with.
  setFlagsFromString(WASM_FLAGS.map((flag) => `--${flag}`).join(' '));
  return module;
}

let loading: Promise<HclParser> | undefined;

export class HclParser {
  readonly #parser: Parser;

  private constructor(parser: Parser) {
    this.#parser = parser;
  }

  static load(): Promise<HclParser> {
    loading ??= (async () => {
      const runtime = compile(RUNTIME);
      await Parser.init({
        instantiateWasm: (imports: object, receive: (instance: object, module: object) => void) =>
          receive(new WebAssembly.Instance(runtime, imports), runtime),
      });
      const language = Language.loadSync(compile(GRAMMAR));
      return new HclParser(new Parser().setLanguage(language));
    })();
    return loading;
  }

  file(file: SourceFile): Parsed<Body> {
    return this.#read(file.text, (root, faults) => readBody(root, file, faults));
  }

  /** An expression that stands alone, as a variable's value does on the command line. */
  expression(text: string): Parsed<Expression> {
    const source = new SourceFile('', `value = (${text}\n)`).text;
    return this.#read(source, (root) => {
      const [attribute, ...others] = root.namedChildren.flatMap((body) => body.namedChildren);
      const value = attribute?.lastChild;
      if (!value || others.length > 0) throw new SyntaxFault(0, 'There is more than one expression.', 'Give one.');
      return readExpression(value, source);
    });
  }

  /** The content of a template file, which reads as a heredoc does. */
  template(text: string): Parsed<Expression> {
    const { result, faults } = this.expression(`<<${TEMPLATE_END}\n${text}\n${TEMPLATE_END}\n`);
    if (faults) return { faults };
    // The heredoc needed a line end that the file does not have.
    const parts = result.kind === 'template' ? result.parts : [result];
    const last = parts.at(-1);
    if (last?.kind !== 'literal' || typeof last.value !== 'string') return { result };
    const trimmed = { ...last, value: last.value.replace(/\n$/, '') };
    return { result: { ...last, kind: 'template', parts: parts.with(-1, trimmed) } };
  }

  #read<Result>(text: string, read: (root: Node, faults: SyntaxFault[]) => Result): Parsed<Result> {
    const control = text.search(CONTROL_CHARACTER);
    if (control >= 0) {
      const remedy = 'Remove it, and end lines with LF or CRLF. In a string, write it as an escape.';
      const detail = text[control] === '\r' ? 'A line ends with CR alone.' : 'There is a control character here.';
      return { faults: [new SyntaxFault(control, detail, remedy)] };
    }
    const input = forGrammar(text);
    // Recovery from an error can take minutes, and its result is of no use.
    const tree = this.#parser.parse(input, null, { progressCallback: ({ hasError }) => hasError });
    this.#parser.reset();
    try {
      if (!tree || tree.rootNode.hasError) return { faults: locateFaults(this.#parser, input) };
      const faults: SyntaxFault[] = [];
      const result = read(tree.rootNode, faults);
      return faults.length > 0 ? { faults } : { result };
    } catch (thrown) {
      if (thrown instanceof SyntaxFault) return { faults: [thrown] };
      throw thrown;
    } finally {
      tree?.delete();
    }
  }
}

/** Where the grammar would misread, it is shown other text of the same length. Values are read from the real text. */
const forGrammar = (text: string): string =>
  text
    // It knows `1.0e3`, and not `1e3`.
    .replace(/(?<![\w.])\d+[eE][-+]?\d+/g, (number) => '0'.repeat(number.length))
    // It misses an escaped marker that follows another `$` or `%`.
    .replace(/\$\$\{|%%\{/g, '@@@')
    // It allows `::` in any name.
    .replaceAll('::', '@@')
    // It skips spaces of other scripts, which HCL allows only in strings and comments.
    .replace(/[^\S \t\n]/g, '@');
