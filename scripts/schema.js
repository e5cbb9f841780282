// Prints the JSON Schema of cluster.yaml. Each key's description is its row in docs/configuration.md.
import { mkdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { z } from 'zod';

const inRepo = (path) => new URL(`../${path}`, import.meta.url);

const bundle = inRepo('.cache/config-schema.js');
mkdirSync(inRepo('.cache'), { recursive: true });
const entryPoints = [fileURLToPath(inRepo('src/config/schema.ts'))];
await build({
  entryPoints,
  outfile: fileURLToPath(bundle),
  bundle: true,
  packages: 'external',
  format: 'esm',
  platform: 'node',
});
const { configSchema } = await import(bundle.href);

const descriptions = new Map();
for (const [, keys, meaning] of readFileSync(inRepo('docs/configuration.md'), 'utf8').matchAll(
  /^\| (`.*?`) +\| (.*?) +\|/gm,
)) {
  for (const [, key] of keys.matchAll(/`(.*?)`/g))
    descriptions.set(key, meaning.replace(/\[(.*?)\]\(.*?\)/g, '$1'));
}

/** A key with no row of its own must be under one that has, or have keys that do. */
function describe(schema, path, isCovered) {
  for (const [key, child] of Object.entries((schema.items ?? schema).properties ?? {})) {
    const name = path ? `${path}.${key}` : key;
    const shared = name.replace(/^(masters|nodePools)\./, 'MACHINE.');
    child.description = descriptions.get(name) ?? descriptions.get(shared);
    const hasKeys = (child.items ?? child).properties !== undefined;
    if (!child.description && !hasKeys && !isCovered)
      throw new Error(`docs/configuration.md has no row for ${name}.`);
    describe(
      child,
      name,
      isCovered || (child.description !== undefined && !['masters', 'nodePools'].includes(name)),
    );
  }
}

/** The types do not show what the reader also takes: a block left empty or out, or a registry's bare host. */
function loosen({ jsonSchema }) {
  if (!jsonSchema.properties || jsonSchema.properties.file || jsonSchema.properties.env) return;
  const required = jsonSchema.required?.filter((key) => ['name', 'host'].includes(key));
  jsonSchema.required = required?.length ? required : undefined;
  jsonSchema.type = ['object', jsonSchema.properties.host ? 'string' : 'null'];
}

const schema = z.toJSONSchema(configSchema, {
  io: 'input',
  target: 'draft-7',
  unrepresentable: 'any',
  override: loosen,
});
describe(schema, '', false);
console.log(
  JSON.stringify({ $schema: schema.$schema, title: "kuberoll's cluster.yaml", ...schema }, undefined, 2),
);
