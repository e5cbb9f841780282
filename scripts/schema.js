// Writes cluster.schema.json and the tables of keys in docs/configuration.md from src/config/, and the table in
// docs/codes.md from src/core/codes.ts. With --check it writes nothing, and fails if one is out of date.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { format } from 'prettier';
import { z } from 'zod';

const inRepo = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const SECTIONS = ['artifacts', 'boot', 'infrastructure'].map((name) => `config/sections/${name}`);
const MODULES = ['core/codes', 'config/schema', 'config/variables', ...SECTIONS];
await build({
  stdin: {
    contents: MODULES.map((name) => `export * from './${name}.ts';`).join(''),
    resolveDir: inRepo('src'),
  },
  outfile: inRepo('.cache/config-schema.js'),
  bundle: true,
  packages: 'external',
  format: 'esm',
  platform: 'node',
});
const source = await import(inRepo('.cache/config-schema.js'));

/** The types do not show what the reader also takes: a block left empty or out, or a registry's bare host. */
function loosen({ jsonSchema }) {
  if (!jsonSchema.properties || jsonSchema.properties.file || jsonSchema.properties.env) return;
  const required = jsonSchema.required?.filter((key) => ['name', 'host'].includes(key));
  jsonSchema.required = required?.length ? required : undefined;
  jsonSchema.type = ['object', jsonSchema.properties.host ? 'string' : 'null'];
}

const schema = z.toJSONSchema(source.configSchema, {
  io: 'input',
  target: 'draft-7',
  unrepresentable: 'any',
  override: loosen,
});

const MACHINES = /^(masters|nodePools)\./;

/** Each described key, dotted, with its description. One that has none must have keys that do. */
function describedKeys(block, prefix = '') {
  return Object.entries((block.items ?? block).properties).flatMap(([name, child]) => {
    const key = prefix + name;
    const own = child.description ? [[key, child.description]] : [];
    if (child.description && !MACHINES.test(`${name}.`)) return own;
    if (!(child.items ?? child).properties) throw new Error(`${key} has no description in src/config/.`);
    return [...own, ...describedKeys(child, `${key}.`)];
  });
}

const descriptions = new Map(describedKeys(schema));
const CREATION_KEYS = { count: true, ...source.masterInfrastructureKeys, ...source.poolInfrastructureKeys };

function tableOf(key) {
  const [top, below] = key.split('.');
  if (MACHINES.test(key)) return below in CREATION_KEYS ? 'creation' : 'machines';
  if (top in source.artifactKeys || top in source.bootKeys) return 'boot';
  return { upgrade: 'upgrades', etcd: 'upgrades', network: 'network' }[top] ?? 'cluster';
}

function variablesOf(key) {
  const variables = source.VARIABLES.filter((one) => one.key.replace(/^pool\./, 'nodePools.') === key);
  return variables.map(({ name }) => `\`${name}\``).join(', ');
}

/** A key that means the same for masters and for pools has one row. */
function rowOf(key) {
  const meaning = descriptions.get(key);
  if (!MACHINES.test(key)) return [`\`${key}\``, meaning, variablesOf(key)];
  const both = ['masters.', 'nodePools.'].map((prefix) => key.replace(MACHINES, prefix));
  const isShared = both.every((one) => descriptions.get(one) === meaning);
  const variables = both.map((one) => (isShared || one === key ? variablesOf(one) : ''));
  return [`\`${isShared ? key.replace(MACHINES, 'MACHINE.') : key}\``, meaning, ...variables];
}

function markdownTable(head, rows) {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |\n`);
  return [...new Set(lines)].join('');
}

function table(name) {
  const keys = [...descriptions.keys()].filter((key) => tableOf(key) === name);
  const head = ['Key', 'Meaning', ...(MACHINES.test(keys[0]) ? ['For masters', 'For nodes'] : ['Variable'])];
  return markdownTable(head, keys.map(rowOf));
}

const manual = readFileSync(inRepo('docs/configuration.md'), 'utf8').replaceAll(
  /^(<!-- keys: (\w+) .*-->\n\n)(?:\|.*\n)*/gm,
  (_, marker, name) => marker + table(name),
);
const lost = [...descriptions.keys()].find((key) => !manual.includes(`<!-- keys: ${tableOf(key)} `));
if (lost) throw new Error(`docs/configuration.md has no table "${tableOf(lost)}" for ${lost}.`);

const codeRows = Object.keys(source.CODES)
  .sort()
  .map((code) => [`\`${code}\``, source.CODES[code]]);
const [introduction] = readFileSync(inRepo('docs/codes.md'), 'utf8').split(/^\|/m);
const codes = `${introduction}\n${markdownTable(['Code', 'Meaning'], codeRows)}`;

/** Editors show descriptions as plain text. */
const withoutLinks = (key, value) =>
  key === 'description' ? value.replace(/\[(.*?)\]\(.*?\)/g, '$1') : value;
const published = { $schema: schema.$schema, title: "kuberoll's cluster.yaml", ...schema };

const { prettier } = JSON.parse(readFileSync(inRepo('package.json'), 'utf8'));
const formatted = (page) => format(page, { ...prettier, parser: 'markdown' });

for (const [path, text] of [
  ['cluster.schema.json', `${JSON.stringify(published, withoutLinks, 2)}\n`],
  ['docs/configuration.md', await formatted(manual)],
  ['docs/codes.md', await formatted(codes)],
]) {
  if (!process.argv.includes('--check')) writeFileSync(inRepo(path), text);
  else if (readFileSync(inRepo(path), 'utf8') !== text) {
    console.error(`${path} is out of date. Run: npm run schema`);
    process.exitCode = 1;
  }
}
