import { Refusal } from '../core/errors.ts';
import { asList, asObject, type Described, type Json } from './described.ts';
import { terraformResources } from './terraform.ts';

const YAML_SIGN =
  /^(- | {2})?(kind: compute#|(metadata|commonInstanceMetadata):\n +(fingerprint|items|kind):|items:\n *- key:)/m;

/** What `gcloud … describe`, `gcloud … list` or `terraform show -json` printed; nothing for any other text. */
export async function readDescriptions(text: string, file: string): Promise<Described[] | undefined> {
  const documents = await parse(text, file);
  if (!documents) return undefined;
  const [first] = documents.map(asObject);
  if (first?.errored === true)
    throw unusable(file, 'is a Terraform plan that failed, so it may lack resources');
  if (first && 'format_version' in first) return terraformResources(first);
  const resources = documents
    .map(asObject)
    .filter((item) => String(item.kind).startsWith('compute#') || itemsOf(item));
  return resources.map(describe);
}

async function parse(text: string, file: string): Promise<unknown[] | undefined> {
  const isJson = /^\s*(\[\s*)?\{\s*"\w+"\s*:/.test(text) || (file.endsWith('.json') && text.trim() !== '');
  // A script may write such YAML in a here-document, but does not start like it.
  if (!isJson && !(/^(---|(- )?\w+:)(\s|$)/.test(text) && YAML_SIGN.test(text))) return undefined;
  try {
    return isJson
      ? [JSON.parse(text) as unknown].flat()
      : (await import('js-yaml')).loadAll(text, { maxAliases: 100 }).flat();
  } catch {
    throw unusable(
      file,
      `looks like the output of gcloud or Terraform, but is not whole ${isJson ? 'JSON' : 'YAML'}`,
    );
  }
}

function unusable(file: string, problem: string): Refusal {
  const remedy = 'Run the command that made it again.';
  return new Refusal([
    { severity: 'error', code: 'bad-description', message: `${file} ${problem}.`, remedy, file },
  ]);
}

function itemsOf(resource: Json): unknown[] | undefined {
  const { metadata, commonInstanceMetadata, properties, instanceProperties } = resource;
  const holders = [
    metadata,
    commonInstanceMetadata,
    asObject(properties).metadata,
    asObject(instanceProperties).metadata,
    resource,
  ];
  return holders.map((holder) => asList(asObject(holder).items)).find((items) => 'key' in asObject(items[0]));
}

function describe(resource: Json): Described {
  const text = (value: unknown) =>
    ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : '';
  return {
    name: text(resource.name),
    items: (itemsOf(resource) ?? []).map(asObject).map(({ key, value }) => [text(key), text(value)]),
  };
}
