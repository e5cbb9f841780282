// cloud-init: cloudinit/user_data.py, and the handlers in cloudinit/handlers/.
import { isMapping } from '../../core/collections.ts';
import { tryJson } from '../../core/json.ts';
import { MOST_INPUT_BYTES } from '../../core/text.ts';
import { isShellShebang } from '../../shell/interpreter.ts';
import { syntaxError } from '../../shell/syntax.ts';
import { readVmYaml } from '../vm-yaml.ts';
import { checkCloudConfig } from './cloud-config.ts';
import { formatOf } from './formats.ts';
import { gunzipped } from './gunzip.ts';
import { type Message, parseMessage, splitParts } from './mime.ts';
import { type Objection, withinPart, withinValue } from './objection.ts';
import { FENCED } from './script-runner.ts';
import { checkShebang } from './shebang.ts';

/** The type that each first line stands for. Of two that start alike, the longer comes first. */
const HEADERS = [
  ['#cloud-config-archive', 'text/cloud-config-archive'],
  ['#cloud-config-jsonp', 'text/cloud-config-jsonp'],
  ['#cloud-config', 'text/cloud-config'],
  ['#cloud-boothook', 'text/cloud-boothook'],
  ['#include', 'text/x-include-url'],
  ['#part-handler', 'text/part-handler'],
  ['## template: jinja', 'text/jinja2'],
  ['#!', 'text/x-shellscript'],
] as const;

const CHECKS = new Map<string, (text: string) => Objection[]>([
  ['text/cloud-config', checkCloudConfig],
  ['text/cloud-config-archive', checkArchive],
  ['text/cloud-config-jsonp', checkJsonPatch],
  ['text/cloud-boothook', checkBoothook],
  ['text/x-include-url', checkIncludes],
  ['text/x-include-once-url', checkIncludes],
  ['text/part-handler', () => []],
  ['text/jinja2', checkJinja],
  ...['', '-per-boot', '-per-instance', '-per-once'].map(
    (when) => [`text/x-shellscript${when}`, checkScript] as const,
  ),
]);

/** With these types, a header in the content decides. */
const SNIFFED = ['text/plain', 'text/x-not-multipart', 'text/x-shellscript'];
const GZIP = /^application\/(gzip(-compressed|ped)?|x-compress(ed)?|x-gunzip|x-gzip(-compressed)?)$/;
const NO_MIME_HEADER = /^(?!content-|mime-|merge-|launch-|x-)[\w-]+:/im;
const MOST_NESTING = 8;

function typeByHeader(text: string): string | undefined {
  const start = text.trimStart().slice(0, 32).toLowerCase();
  // To Python, a byte order mark is no blank.
  return /^\s*\uFEFF/.test(text) ? undefined : HEADERS.find(([header]) => start.startsWith(header))?.[1];
}

const isMime = (text: string) => /mime-version:/i.test(text.slice(0, 4096));

export const hasCloudInitHeader = (text: string): boolean => typeByHeader(text) !== undefined || isMime(text);

const badHeader = (problem: string, remedy: string): Objection[] => [
  { code: 'user-data-header', problem, remedy },
];
const badMime = (problem: string, remedy: string, line?: number): Objection[] => [
  { code: 'user-data-mime', problem, remedy, line },
];

export function checkCloudInit(text: string): Objection[] {
  const message = isMime(text) ? parseMessage(text) : undefined;
  if (message?.hasHeaders)
    return checkMessage(message, {
      depth: 0,
      gunzip: { left: MOST_INPUT_BYTES },
      hasHandler: text.includes('part-handler'),
    });
  if (typeByHeader(text) || formatOf(text) !== 'a MIME message for cloud-init')
    return checkContent('text/plain', text);
  return message
    ? badMime('has blanks before its MIME headers, so cloud-init ignores it', 'Start with the first header.')
    : badMime('has no MIME-Version header, so cloud-init ignores it', 'Add the line `MIME-Version: 1.0`.');
}

interface Context {
  depth: number;
  /** The bytes that all gzipped parts together may still expand to. */
  gunzip: { left: number };
  /** A part handler may take any type. */
  hasHandler: boolean;
}

function checkMessage(message: Message, context: Context): Objection[] {
  const { type, body, bodyLine } = message;
  if (type.startsWith('multipart/')) return withinValue(checkMultipart(message, context), bodyLine);
  if (GZIP.test(type)) {
    const text = gunzipped(body, context.gunzip.left);
    context.gunzip.left -= text?.length ?? 0;
    if (text !== undefined) return withinValue(checkContent('text/plain', text));
    return badMime(
      'cannot be gunzipped: it is damaged, or the parts expand to over 4 MiB',
      'Give it as base64, with that Content-Transfer-Encoding.',
    );
  }
  if (context.hasHandler && !CHECKS.has(type) && !typeByHeader(body.toString())) return [];
  return withinValue(checkContent(type, body.toString()), bodyLine);
}

function checkMultipart({ boundary, body }: Message, context: Context): Objection[] {
  if (context.depth > MOST_NESTING)
    return badMime('is nested too deeply to be checked', 'Use one level of parts.');
  if (boundary === undefined) {
    return badMime(
      'names no boundary, so cloud-init finds no parts',
      'Add `; boundary="NAME"` to its Content-Type.',
    );
  }
  const { parts, strayLine } = splitParts(body.toString(), boundary);
  if (parts.length === 0) {
    const remedy = 'Start each part with a line of two hyphens and the boundary, with no blank before them.';
    return badMime(
      'has no line that opens a part with its boundary, so cloud-init ignores all of it',
      remedy,
    );
  }

  const scripts = new Set<string>();
  const objections = parts.flatMap(({ text, line }, index) => {
    const part = parseMessage(text);
    const own = checkMessage(part, { ...context, depth: context.depth + 1 });
    if (part.body.toString().trim() === '' && NO_MIME_HEADER.test(text)) {
      own.push(
        ...badMime(
          'is empty, since its content is read as headers',
          'Put a blank line before the content.',
          1,
        ),
      );
    }
    if (part.filename && part.type.startsWith('text/x-shellscript')) {
      const path = `${part.type} ${part.filename}`;
      if (scripts.has(path))
        own.push(...badMime('overwrites an earlier script of the same filename', 'Rename one.', 1));
      scripts.add(path);
    }
    return withinPart(withinValue(own, line), index);
  });
  if (strayLine === undefined) return objections;
  const remedy = 'End only the last boundary in two hyphens.';
  return [
    ...objections,
    ...badMime('has a part after its closing boundary, which cloud-init ignores', remedy, strayLine),
  ];
}

function checkContent(declared: string, text: string): Objection[] {
  if (text.trim() === '') return [];
  const check = CHECKS.get((SNIFFED.includes(declared) && typeByHeader(text)) || declared);
  if (check) return check(text);
  if (SNIFFED.includes(declared)) return explainNoHeader(text);
  const remedy = 'The usual ones are text/cloud-config and text/x-shellscript.';
  return badMime('has a content type that cloud-init ignores', remedy);
}

function explainNoHeader(text: string): Objection[] {
  const format = formatOf(text);
  if (format === 'Markdown') return [FENCED];
  if (text.startsWith('\uFEFF')) {
    return badHeader('starts with a byte order mark, so cloud-init ignores it', 'Save it without one.');
  }
  if (format === 'a Butane config') {
    return badHeader(
      'is a Butane config, which Ignition does not read',
      'Give the JSON that `butane` prints.',
    );
  }
  if (/^\s*##\s*template:/i.test(text)) {
    return badHeader('has a template header that cloud-init ignores', 'Write exactly `## template: jinja`.');
  }
  const remedy =
    format === 'a cloud-config'
      ? 'Make `#cloud-config` its first line, with no blank after the #.'
      : 'Start a cloud-config with `#cloud-config`, and a script with a #! line.';
  return badHeader(
    'does not start with a header such as #cloud-config or #!, so cloud-init ignores it',
    remedy,
  );
}

/** cloud-init skips blanks to find the header, but executes the script with them, and with LF line ends. */
function checkScript(text: string): Objection[] {
  if (!text.startsWith('#!')) {
    const cause = text.trimStart().startsWith('#!') ? 'has blanks before its #! line' : 'has no #! line';
    const problem = `${cause}, so cloud-init fails to run it with "Exec format error"`;
    return [{ code: 'bad-shebang', problem, remedy: 'Make #! its first two characters.' }];
  }
  const script = /^.*\r\n/.test(text) ? text.replaceAll('\r\n', '\n') : text;
  const error = isShellShebang(script) ? syntaxError(script) : undefined;
  if (!error) return checkShebang(script);
  return [{ code: 'shell-syntax', problem: `is not valid shell: ${error.message}`, line: error.line }];
}

function checkBoothook(text: string): Objection[] {
  const script = text.replace(/^#cloud-boothook/, '').trimStart();
  return withinValue(checkScript(script), text.slice(0, text.length - script.length).split('\n').length);
}

/** What a template renders is known only on the VM, so one that uses Jinja is checked for its headers alone. */
function checkJinja(text: string): Objection[] {
  const [, body] = /^##\s*template:[ \t]*jinja[ \t\r]*\n([^]*)/i.exec(text) ?? [];
  if (body === undefined) {
    return badHeader(
      'is a Jinja template whose first line is not its header',
      'Make `## template: jinja` that line.',
    );
  }
  if (/^\s*\{[{%#]/.test(body)) return [];
  const type = typeByHeader(body);
  if (!type || !/cloud-config(-jsonp)?$|boothook|shellscript/.test(type)) {
    const remedy = 'Put `#cloud-config` or a #! line right after `## template: jinja`.';
    return badHeader('is a Jinja template with no second header, so cloud-init ignores it', remedy);
  }
  return /\{[{%#]/.test(body) ? [] : withinValue(checkContent(type, body), 2);
}

function checkIncludes(text: string): Objection[] {
  const line = text
    .split('\n')
    .findIndex((each) => /^(#include(-once)?)?\s*(?!https?:|ftps?:|file:)[a-z\d]+:\/\//i.test(each));
  if (line < 0) return [];
  const problem = 'includes a URL that cloud-init cannot fetch, so it fails';
  return [
    {
      code: 'bad-script-url',
      problem,
      remedy: 'Use http, https, ftp or file. It knows no gs://.',
      line: line + 1,
    },
  ];
}

function checkJsonPatch(text: string): Objection[] {
  if (Array.isArray(tryJson(text.trimStart().replace(/^#cloud-config-jsonp/, '')))) return [];
  return badHeader(
    'is not the JSON list that #cloud-config-jsonp needs',
    'Give a JSON Patch, or use #cloud-config.',
  );
}

/** An entry's header counts only if it has no `type`, and with neither it is a cloud-config. */
function checkArchive(text: string): Objection[] {
  const { data, fault } = readVmYaml(text, 'list');
  if (fault)
    return [{ code: 'yaml-syntax', problem: `is not valid YAML: ${fault.reason}`, line: fault.line }];
  const seen = new Set<string>();
  return (Array.isArray(data) ? data : []).flatMap((entry: unknown, index) => {
    const { content, type } = isMapping(entry) ? entry : { content: entry, type: undefined };
    // Aliases can repeat one entry many times over.
    if (typeof content !== 'string' || seen.has(content) || text.includes('part-handler')) return [];
    seen.add(content);
    const declared = typeof type === 'string' ? type : (typeByHeader(content) ?? 'text/cloud-config');
    const check = /archive|include/.test(declared) ? undefined : CHECKS.get(declared);
    const objections =
      check?.(content) ??
      badMime(
        'has a type that cloud-init ignores in an archive',
        'Use text/cloud-config or text/x-shellscript.',
      );
    return withinPart(withinValue(objections), index);
  });
}
