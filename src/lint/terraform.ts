import { asList, asObject, type Described, type Json } from './described.ts';

const WITH_METADATA = /^google_compute_((region_)?instance(_template|_from_\w+)?|project_metadata(_item)?)$/;

/** The resources of a plan or a state that carry metadata, from all modules. */
export function terraformResources(document: Json): Described[] {
  const changes = asList(document.resource_changes).map(asObject);
  const unknowns = new Map(
    changes.map(({ address, change }) => [address, asObject(asObject(change).after_unknown)]),
  );
  const planned = resourcesIn(asObject(document.planned_values ?? document.values).root_module);
  const changed = changes.map((item): Json => ({ ...item, values: asObject(item.change).after }));
  return (planned.length > 0 ? planned : changed)
    .filter(({ type, mode, values }) => mode !== 'data' && values && WITH_METADATA.test(String(type)))
    .map((resource) => describe(resource, unknowns.get(resource.address) ?? {}));
}

function resourcesIn(root: unknown): Json[] {
  const modules = [asObject(root)];
  for (const module of modules) modules.push(...asList(module.child_modules).map(asObject));
  return modules.flatMap((module) => asList(module.resources).map(asObject));
}

function describe({ address, values }: Json, unknown: Json): Described {
  const { metadata, metadata_startup_script: script, key, value } = asObject(values);
  const items = [
    ...Object.entries(asObject(metadata)),
    ['startup-script', script || undefined],
    [key, value],
  ];
  const unknownKeys = [
    ...(unknown.metadata === true ? ['metadata'] : Object.keys(asObject(unknown.metadata))),
    ...(unknown.metadata_startup_script ? ['startup-script'] : []),
    ...(unknown.value ? [String(key)] : []),
  ];
  return {
    name: String(address),
    items: items.filter((item): item is [string, string] => item.every((part) => typeof part === 'string')),
    unknown: unknownKeys,
  };
}
