import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { z } from 'zod';
import { packagePath } from '../core/package.ts';
import { encodeAnnotation, readAnnotation } from '../kube/annotations.ts';
import type { KubeReader } from '../kube/client.ts';
import { type KubeObject, manifestsIn } from '../kube/manifests.ts';
import { systemDaemonSet } from '../kube/rollout.ts';
import type { ObjectMeta } from '../kube/types.ts';
import type { Image } from '../release/artifacts/types.ts';
import { type ComponentName, COMPONENTS } from '../release/components.ts';
import { renderTemplate } from '../shell/template/render.ts';
import { CATALOG } from './catalog.ts';

/** On every object of a component. */
export const COMPONENT_LABEL = 'kuberoll.dev/component';
/** On its controller, so that an upgrade can render it again with no cluster file. */
const SETTINGS = 'kuberoll.dev/settings';

/** The values of a component's manifest, all but its images. */
export type Settings = Record<string, unknown>;

const read = (file: string) => readFileSync(packagePath('templates', 'components', basename(file)), 'utf8');

/** In the order in which they are applied. */
export function renderComponent(name: ComponentName, settings: Settings, images: Image[]): KubeObject[] {
  const file = `${name}.yaml.liquid`;
  const text = renderTemplate(
    { file, text: read(file), read, syntaxOf: () => 'yaml' },
    { ...settings, images: Object.fromEntries(images.map((image) => [image.name, image.destination])) },
  );
  const objects = manifestsIn(file, text).map(({ object }) => object);
  const annotations = { [SETTINGS]: encodeAnnotation({ settings }) };
  return objects.map((object) => ({
    ...object,
    metadata: {
      ...object.metadata,
      labels: { [COMPONENT_LABEL]: name },
      ...(object === objects.at(-1) && { annotations }),
    },
  }));
}

/** Those that kuberoll has installed, with their settings. */
export async function installedComponents(kube: KubeReader): Promise<Map<ComponentName, Settings>> {
  const schema = z.object({ settings: z.record(z.string(), z.unknown()) });
  const found = await Promise.all(
    COMPONENTS.map(async (name) => {
      const set = await kube.find<{ metadata: ObjectMeta }>(systemDaemonSet(CATALOG[name].controller));
      const { settings } = readAnnotation(set, SETTINGS, schema, 'DaemonSet') ?? {};
      return settings ? [[name, settings] as const] : [];
    }),
  );
  return new Map(found.flat());
}
