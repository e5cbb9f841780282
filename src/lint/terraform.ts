import { asList, asObject, asText, type Described, type Json } from './described.ts';

const WITH_METADATA =
  /^google_compute_((region_)?(instance(_template|_from_\w+|_group_manager)?|per_instance_config)|project_metadata(_item)?)$/;

/** Groups and their per-instance configs have metadata in a block. */
const BLOCKS = ['all_instances_config', 'preserved_state'];

/** The resources that carry metadata, from all modules of a plan, a state, or a state file itself. */
export function terraformResources(document: Json): Described[] {
  const changes = asList(document.resource_changes).map(asObject);
  const unknowns = new Map(
    changes.map(({ address, change }) => [address, asObject(asObject(change).after_unknown)]),
  );
  const planned = resourcesIn(asObject(document.planned_values ?? document.values).root_module);
  const changed = changes.map((item): Json => ({ ...item, values: asObject(item.change).after }));
  const stored = asList(document.resources).map(asObject).flatMap(storedInstances);
  return [...(planned.length > 0 ? planned : changed), ...stored]
    .filter(({ type, mode, values }) => mode !== 'data' && values && WITH_METADATA.test(asText(type)))
    .map((resource) => describe(resource, unknowns.get(resource.address) ?? {}));
}

function resourcesIn(module: unknown): Json[] {
  const { resources, child_modules: children } = asObject(module);
  return [...asList(resources).map(asObject), ...asList(children).flatMap(resourcesIn)];
}

function storedInstances({ module, mode, type, name, instances }: Json): Json[] {
  const address = [module, type, name].map(asText).filter(Boolean).join('.');
  return asList(instances)
    .map(asObject)
    .map(({ index_key: index, attributes: values }) => ({
      address: index === undefined ? address : `${address}[${JSON.stringify(index)}]`,
      mode,
      type,
      values,
    }));
}

const metadataIn = (values: Json): unknown =>
  values.metadata ?? BLOCKS.map((block) => asObject(asList(values[block])[0]).metadata).find(Boolean);

function describe({ address, type, values }: Json, unknown: Json): Described {
  const { metadata_startup_script: script, key, value } = asObject(values);
  const items = [
    ...Object.entries(asObject(metadataIn(asObject(values)))),
    ['startup-script', script || undefined],
    [key, value],
  ];
  const unknownMetadata = metadataIn(unknown);
  const unknownKeys = [
    ...(unknownMetadata === true ? ['metadata'] : Object.keys(asObject(unknownMetadata))),
    ...(unknown.metadata_startup_script ? ['startup-script'] : []),
    ...(unknown.value ? [asText(key) || 'value'] : []),
  ];
  return {
    name: asText(address),
    items: items.filter((item): item is [string, string] => item.every((part) => typeof part === 'string')),
    unknown: unknownKeys,
    isProject: asText(type).includes('_project_'),
  };
}
