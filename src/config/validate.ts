import type { z } from 'zod';
import type { Code } from '../core/codes.ts';
import { Refusal } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { place } from '../core/position.ts';
import { adviseOnKey } from './suggest.ts';

type Path = PropertyKey[];
type Issue = z.core.$ZodIssue;

/** Where a value came from: a flag or variable by its `name`, or a place in a file. */
export interface Origin {
  name?: string;
  file?: string;
  line?: number;
  column?: number;
  /** For a place that users do not edit. */
  remedy?: string;
}

/** The checked data, or a `Refusal` with every fault, each in its place. No message quotes a value. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  data: unknown,
  origin: (path: Path) => Origin | undefined,
): z.output<Schema> {
  // Compiling a parser takes longer than the one parse that it would speed up.
  const result = schema.safeParse(data, { error: describe, reportInput: true, jitless: true });
  if (result.success) return result.data;

  const finding = (code: Code, path: Path, problem: string, remedy?: string): Finding => {
    const { name, ...at } = origin(path) ?? {};
    const message = `${at.file ? `${place(at)}: ` : ''}${name ?? dotted(path)} ${problem}.`;
    return { severity: 'error', code, message, remedy, ...at };
  };
  const findings = result.error.issues.flatMap(closestFaults).flatMap((issue) => {
    if (issue.code === 'custom' && issue.params)
      return finding(issue.params.code as Code, issue.path, issue.message, issue.params.advice as string);
    if (issue.code !== 'unrecognized_keys')
      return finding('config-value', issue.path, issue.message, hint(issue));
    return issue.keys.map((key) =>
      finding(
        'config-unknown-key',
        [...issue.path, key],
        'is not a known key',
        adviseOnKey(schema, issue.path, key),
      ),
    );
  });
  throw new Refusal(findings.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}

function dotted(path: Path): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
  return steps.join('').replace(/^\./, '') || 'the file';
}

/** Of a value that may take several forms, the faults of the one form that it resembles. */
function closestFaults(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const isOtherForm = (fault: Issue) =>
    fault.path.length === 0 && ['invalid_type', 'invalid_value'].includes(fault.code);
  const [form, another] = issue.errors.filter((faults) => !faults.some(isOtherForm));
  if (!form || another) return [issue];
  return form.flatMap((fault) => closestFaults({ ...fault, path: [...issue.path, ...fault.path] }));
}

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a block of keys',
  record: 'a block of keys',
};

/** Words for the faults that a schema has none of its own for. */
function describe(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be one of: ${issue.values.map(String).join(', ')}`;
    case 'too_small':
      return issue.origin === 'number'
        ? `must be at least ${issue.minimum}`
        : `is too short: the least is ${issue.minimum}`;
    case 'too_big':
      return issue.origin === 'number'
        ? `must be at most ${issue.maximum}`
        : `is too long: the most is ${issue.maximum}`;
    case 'invalid_key':
      return `is not a valid key: it ${issue.issues[0]?.message}`;
    default:
      return 'is not valid';
  }
}

function hint(issue: Issue): string | undefined {
  const wantsText = (fault: Issue) => fault.code === 'invalid_type' && fault.expected === 'string';
  const faults = issue.code === 'invalid_union' ? issue.errors.flat() : [issue];
  const isBare = typeof issue.input === 'number' || typeof issue.input === 'boolean';
  return isBare && faults.some(wantsText)
    ? `YAML read it as a ${typeof issue.input}; text like that needs quotes.`
    : undefined;
}
