import { dirname } from 'node:path';
import { LiquidError } from 'liquidjs';
import type { Code } from '../../core/codes.ts';
import { messageOf, Refusal } from '../../core/errors.ts';
import { place } from '../../core/position.ts';
import { markingEngine, type ReadFile } from './engine.ts';
import { fillShell } from './fill-shell.ts';
import { fillYaml } from './fill-yaml.ts';
import { type Fill, fillInert, type Scalar, Unparsable, Unsafe } from './slots.ts';

export interface Template {
  file: string;
  text: string;
  /** For includes. */
  read: ReadFile;
  /** Asked of the rendered text, as the first line may come from an include. */
  syntaxOf: (text: string) => keyof typeof FILLS;
}

const FILLS = { shell: fillShell, yaml: fillYaml, other: fillInert } satisfies Record<string, Fill>;

/** Renders Liquid so that every value stays text. Throws a `Refusal` that names file and line. */
export function renderTemplate(template: Template, variables: Record<string, unknown>): string {
  const values: Scalar[] = [];
  const marked = mark(template, variables, values);
  try {
    return values.length === 0 ? marked : FILLS[template.syntaxOf(marked)](marked, values);
  } catch (error) {
    if (error instanceof Unparsable) {
      const { file } = template;
      throw new Refusal([
        { severity: 'error', code: error.code, message: `What ${file} renders ${error.message}.`, file },
      ]);
    }
    if (!(error instanceof Unsafe)) throw error;
    // Only Liquid knows which line wrote a value, and it tells only in an error: so fail there.
    const again: Scalar[] = [];
    mark(template, variables, again, () => {
      if (again.length === error.slot) throw error;
    });
    throw error;
  }
}

function mark(
  { file, text, read }: Template,
  variables: object,
  values: Scalar[],
  onValue?: () => void,
): string {
  // Not every token knows its file, but each holds that file's text.
  const files = new Map<string | undefined, string>([[text, file]]);
  const readAndNote: ReadFile = (path) => {
    const included = read(path);
    if (included !== undefined) files.set(included, path);
    return included;
  };
  const liquid = markingEngine(dirname(file), readAndNote, values, onValue);
  try {
    return String(liquid.renderSync(liquid.parse(text, file), {}, { globals: variables }));
  } catch (error) {
    throw explain(error, (source) => files.get(source) ?? file, Object.keys(variables));
  }
}

function explain(error: unknown, fileOf: (text?: string) => string, known: string[]): Refusal {
  const token = error instanceof LiquidError ? error.token : undefined;
  const cause = error instanceof LiquidError ? (error.originalError ?? error) : error;
  if (cause instanceof Refusal) return cause;
  const [line, column] = token?.getPosition() ?? [];
  const at = { file: fileOf(token?.input), line, column };
  const refusal = (code: Code, message: string, remedy?: string) =>
    new Refusal([{ severity: 'error', code, message: `${place(at)}: ${message}.`, remedy, ...at }]);

  if (cause instanceof Unsafe) return refusal('template-unsafe', `this value ${cause.message}`, cause.remedy);
  const message = messageOf(cause).replace(/(, file:.*)?, line:\d+, col:\d+$/s, '');
  const unknown = /^undefined variable: (.*)/.exec(message)?.[1];
  if (unknown) {
    const remedy = `If the braces are not meant for Liquid, put {% raw %} around them. Otherwise set it under \`vars\` in cluster.yaml. Known: ${known.toSorted().join(', ') || 'none'}.`;
    return refusal('template-variable', `unknown variable ${unknown}`, remedy);
  }
  const missing = /^ENOENT: Failed to lookup (".*?") in/.exec(message)?.[1];
  if (missing) return refusal('template-syntax', `there is no file ${missing} to include`);
  if (/call stack/.test(message)) return refusal('template-syntax', 'it is nested too deeply');
  const remedy = 'Braces that are not meant for Liquid go between {% raw %} and {% endraw %}.';
  const mayBeOthers = /\{\{|\{%.*" not closed|expression|expected/.test(message);
  return refusal('template-syntax', withoutSource(message), mayBeOthers ? remedy : undefined);
}

/** Liquid quotes the text at the fault, which may be a password with braces in it. A tag's name is kept. */
function withoutSource(message: string): string {
  return message
    .replace(/^(output|tag|raw) ".*" not closed$/s, '$1 not closed')
    .replace(/(\{%-?\s*\w+).*%}/s, '$1 %}')
    .replace(
      /^(invalid value expression|unexpected (?:character|token)|empty candidates|expected [^"]*?)[:,]? ".*/s,
      '$1',
    );
}
