import { isMapping } from '../core/collections.ts';
import { asObject, asText, type Described, type Json } from './described.ts';

/** Under these fields of a managed instance group, `metadata` is a plain map. Everywhere else it has `items`. */
const WITH_MAP = /^(allInstancesConfig\.properties|(.*\.)?preservedState(FromConfig|FromPolicy)?)$/;

/**
 * All metadata in what the Compute API or gcloud gave. It is found by its shape, at any depth, since lists,
 * aggregated lists, requests and gcloud's projections each put it somewhere else.
 */
export function computeResources(documents: unknown[]): Described[] {
  const found: Described[] = [];
  let flattened: Described | undefined;

  const visit = (value: unknown, outerName: string, parent: string, field: string): void => {
    if (Array.isArray(value)) {
      const isProject = /^common_?instance_?metadata$/i.test(parent);
      if (isItems(value, field)) found.push({ name: outerName, items: value.map(pair), isProject });
      else for (const item of value) visit(item, outerName, parent, field);
      return;
    }
    if (!isMapping(value)) return;
    if (isItems([value], field)) {
      // `--flatten` prints a resource once for each item.
      const isSame = flattened?.name === outerName && found.at(-1) === flattened;
      if (!flattened || !isSame || (!outerName && flattened.items.some(([key]) => key === value.key))) {
        found.push((flattened = { name: outerName, items: [] }));
      }
      flattened.items.push(pair(value));
      return;
    }
    const name = nameOf(value) || outerName;
    if (WITH_MAP.test(`${parent}.${field}`) && isMapping(value.metadata)) {
      found.push({ name, items: Object.entries(value.metadata).map(([key, text]) => [key, asText(text)]) });
    }
    for (const [key, child] of Object.entries(value)) {
      // A machine image has the same metadata in both.
      if (key === 'sourceInstanceProperties' && asObject(value.instanceProperties).metadata) continue;
      visit(child, name, field, key);
    }
  };
  for (const document of documents) visit(document, '', '', '');
  return found;
}

/** Other lists, such as guest attributes or a group's affinities, have other fields beside `key`. */
function isItems(list: unknown[], field: string): boolean {
  const isItem = (item: unknown) =>
    isMapping(item) && 'key' in item && (field === 'items' || 'value' in item) && !hasOtherFields(item);
  return ['items', ''].includes(field) && list.length > 0 && list.every(isItem);
}

const hasOtherFields = (item: Json) => Object.keys(item).some((name) => name !== 'key' && name !== 'value');

const pair = (item: unknown): [string, string] => [asText(asObject(item).key), asText(asObject(item).value)];

/** A managed instance may be named only by its URL. */
const nameOf = ({ name, instance }: Json) => asText(name) || asText(instance).replace(/.*\//, '');
