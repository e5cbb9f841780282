import { SECOND } from '../../../core/duration.ts';
import { ownedBy } from '../model/facts.ts';
import { merged } from '../model/merge.ts';
import { generatedName } from '../model/names.ts';
import type { Pod, Workload } from '../model/objects.ts';
import type { Store } from '../model/store.ts';
import type { World } from '../world.ts';
import { refusalOf } from './admission.ts';

const API_VERSIONS: Record<string, string> = { ReplicationController: 'v1', Job: 'batch/v1' };

/** Makes a pod from the workload's template, with `overrides` merged in. */
export function createPod(store: Store, kind: string, workload: Workload, overrides: object = {}): Pod {
  const { namespace } = workload.metadata;
  const { template } = workload.spec;
  const generateName = `${workload.metadata.name}-`;
  const metadata = {
    ...template.metadata,
    name: generatedName(generateName, (name) => store.pods.get(name, namespace) !== undefined),
    generateName,
    namespace,
    ownerReferences: ownedBy(API_VERSIONS[kind] ?? 'apps/v1', kind, workload),
  };
  return store.pods.create(
    merged({ metadata, spec: template.spec, status: { phase: 'Pending' } }, overrides),
  );
}

/** Like `createPod`, if the webhooks let it. Otherwise `retry` is called a little later. */
export function requestPod(
  { store, loop }: World,
  kind: string,
  workload: Workload,
  retry: () => void,
  overrides: { metadata?: object; spec?: { nodeName?: string; volumes?: object[] } } = {},
): void {
  const { name, namespace, uid } = workload.metadata;
  const metadata = { name, namespace, labels: workload.spec.template.metadata?.labels };
  if (!refusalOf(store, { resource: 'pods', metadata })) createPod(store, kind, workload, overrides);
  else loop.timeout(`admit ${uid} ${overrides.spec?.nodeName}`, SECOND, retry);
}
