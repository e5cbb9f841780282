import { configSchema } from '../../../src/config/schema.ts';
import { componentImages } from '../../../src/boot/new-cluster.ts';
import { renderComponent } from '../../../src/components/render.ts';
import { settingsFor } from '../../../src/components/settings.ts';
import { COMPONENTS } from '../../../src/release/components.ts';

const HOME = 'projects/demo';

/** Every built-in component, as `up` renders it for a cluster in the sandbox's default network. */
export function renderedComponents(version) {
  const spec = { ...configSchema.parse({}), name: 'kubernetes', project: 'demo' };
  const surroundings = {
    network: `${HOME}/global/networks/default`,
    subnet: `${HOME}/regions/us-central1/subnetworks/default`,
    groups: [{ path: `${HOME}/zones/us-central1-b/instanceGroupManagers/web`, min: 0, max: 3 }],
    machineTypes: ['e2-standard-2'],
  };
  return Promise.all(
    COMPONENTS.map(async (name) => {
      const settings = await settingsFor(name, spec, surroundings);
      return { name, objects: renderComponent(name, settings, componentImages(spec, version, [name])) };
    }),
  );
}
