import { isMapping, sum } from '../core/collections.ts';
import { Refusal } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import { ParseError, parseJson, type Source } from '../core/parse.ts';
import { parseYamlStream } from '../core/yaml.ts';
import { formatOf } from '../metadata/readers/formats.ts';
import { computeResources } from './compute.ts';
import { asObject, type Described } from './described.ts';
import { isFlattened, parseFlattened } from './flattened.ts';
import { terraformResources } from './terraform.ts';

export interface Description {
  resources: Described[];
  /** How to get output that has metadata in it. */
  remedy?: string;
  /** It is YAML with no sign of gcloud, so it may be meant as a value. */
  mayBeValue?: boolean;
}

/** gcloud writes no aliases. Each copy of a script that they stand for would be parsed again. */
const MOST_REPEATED = 1_000_000;

const RUN_AGAIN = 'Run the command that made it again.';
const USE_JSON = 'Give gcloud --format=json.';

/** A prompt, gcloud's words on stderr, or a comment, above the output. */
const PREAMBLE = /^(?:(?:\$ |WARNING: |\/\/|#(?!!)).*\n|[ \t]*\n){0,1000}/;
const JSON_START =
  /^\s*(\[\s*)*\{\s*"[^"\n]*"\s*:|^\s*(\[\s*]|\{\s*}|null|\[\s*null[\s,nul]*])\s*$|^\s*\[{3}/;
const YAML_START = /^ *(---|(- )?[\w.[\]-]+:)(\s|$)/;
const YAML_SIGN =
  /^[- ]*(kind: ["']?compute#|(commonInstanceM|m)etadata:\s+(fingerprint|items|kind):|- key: )/m;
/** A table, CSV, an empty list, or the Python notation in which `value()` prints metadata. */
const OTHER_FORMAT =
  /^(NAME( {2,}[A-Z_]+)*\n|name(,\w+)+\n|[┌+][─-]{3}|Listed 0 items\.|([\w.=-]+[;\t,])*(items=)?"?\[?\{'key': ')/;

/** gcloud's `list`, `config` and `object` formats, which also have Python's notation further down. */
const PYTHON_FORMAT = /^( - \w+: |\w+ = |\{'\w+': )[^]*\{'key': '/;

/** What gcloud, the Compute API or Terraform printed. Nothing for any other text, such as a script. */
export function readDescription(saved: string, file: string): Description | undefined {
  const source = { file, text: withoutSurroundings(saved) };
  const start = source.text.trimStart();
  if (start.startsWith('#!') || formatOf(saved) === 'an Ignition config') return undefined;
  if (start.startsWith('ERROR: (gcloud')) throw unusable(file, 'is the error of a gcloud command', RUN_AGAIN);
  if (OTHER_FORMAT.test(saved.slice(0, 4096)) || PYTHON_FORMAT.test(saved))
    return { resources: [], remedy: USE_JSON };
  try {
    if (JSON_START.test(start) || (file.endsWith('.json') && start !== ''))
      return describe(readJson(source), source);
    if (YAML_START.test(start))
      return formatOf(saved) && !YAML_SIGN.test(start) ? undefined : readYaml(source);
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new Refusal([{ ...error.toFinding('bad-description'), remedy: error.remedy ?? RUN_AGAIN }]);
  }
  return undefined;
}

/** Blanks out a Markdown fence and what stands above the output, so that lines keep their numbers. */
function withoutSurroundings(saved: string): string {
  const blank = (text: string) => text.replace(/[^\n]/g, '');
  const text = saved.replace(PREAMBLE, blank);
  if (!text.trimStart().startsWith('```')) return text;
  return text
    .replace(/^```.*/m, '')
    .replace(/^```[ \t]*$[^]*/m, '')
    .replace(PREAMBLE, blank);
}

/** One document, or several in a row, as pages of a list and `jq` give them. */
function readJson(source: Source): unknown[] {
  const texts = source.text.trim().split(/\n(?=[{[])/);
  const isSeveral = texts.length > 1 && tryJson(texts[0] ?? '') !== undefined;
  if (!isSeveral) return [parseJson(source)];
  try {
    return texts.map((text) => parseJson({ ...source, text }));
  } catch (error) {
    // Its position is in one of the documents, and would mislead.
    throw error instanceof ParseError ? new ParseError('JSON', source, { reason: error.reason }) : error;
  }
}

function readYaml(source: Source): Description | undefined {
  if (isFlattened(source.text)) return describe(parseFlattened(source.text), source);
  const isOutput = YAML_SIGN.test(source.text);
  try {
    // Without aliases, a file cannot hold more values than characters.
    const { documents } = parseYamlStream(source, { mostValues: source.text.length + 1000 });
    const description = describe(documents, source);
    return { ...description, mayBeValue: !isOutput && description.resources.length === 0 };
  } catch (error) {
    if (isOutput || !(error instanceof ParseError)) throw error;
    return { resources: [], mayBeValue: true };
  }
}

function describe(documents: unknown[], { file, text }: Source): Description {
  const first = asObject(documents[0]);
  if (first.errored === true) {
    throw unusable(file, 'is a Terraform plan that failed, so it may lack resources', RUN_AGAIN);
  }
  if (isMapping(first.error) && 'code' in first.error) {
    return { resources: [], remedy: `It is an error from the API. ${RUN_AGAIN}` };
  }
  if ('@level' in first)
    return { resources: [], remedy: 'Save the plan with -out, and give `terraform show -json` of it.' };

  const isTerraform = 'format_version' in first || 'terraform_version' in first;
  const resources = isTerraform
    ? documents.flatMap((document) => terraformResources(asObject(document)))
    : computeResources(documents);
  const characters = sum(resources, ({ items }) => sum(items, ([key, value]) => key.length + value.length));
  if (characters > 10 * text.length + MOST_REPEATED) {
    throw unusable(file, 'repeats too much text through YAML aliases', USE_JSON);
  }
  return { resources };
}

function unusable(file: string, problem: string, remedy: string): Refusal {
  return new Refusal([
    { severity: 'error', code: 'bad-description', message: `${file} ${problem}.`, remedy, file },
  ]);
}
