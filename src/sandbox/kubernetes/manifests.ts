import { KuberollError } from '../../core/errors.ts';
import { LATEST, resourcesAt } from './api/resources.ts';
import { Failure } from './api/status.ts';
import { normalised } from './api/validation.ts';
import { draftOf, successorOf } from './api/write.ts';
import { isRecord, merged, type Json } from './model/merge.ts';
import type { Store } from './model/store.ts';

const RESOURCES = resourcesAt(LATEST);

export function ensureNamespace(store: Store, name: string): void {
  const labels = { 'kubernetes.io/metadata.name': name };
  store.table('namespaces').upsert({ metadata: { name, labels }, status: { phase: 'Active' } });
}

function applyOne(store: Store, { apiVersion: _, ...manifest }: Json): void {
  const resource = RESOURCES.find(({ kind }) => kind === manifest.kind);
  if (!resource) {
    throw new KuberollError('bad-manifest', `The sandbox has no kind ${JSON.stringify(manifest.kind)}.`, {
      remedy: `Use one of ${RESOURCES.map(({ kind }) => kind).join(', ')}.`,
    });
  }
  const sent = normalised(resource, manifest);
  const namespace = resource.namespaced ? (sent.metadata.namespace ?? 'default') : undefined;
  const object = merged(sent, { metadata: { namespace } });
  const draft = draftOf(resource, object);
  const table = store.table(resource.name);
  const former = table.get(object.metadata.name, namespace);
  if (namespace) ensureNamespace(store, namespace);
  if (former) table.put(successorOf(former, object));
  else table.create(draft);
}

/** Creates or replaces objects, and their namespaces. Any API version will do, so that one file suits any cluster. */
export function applyManifests(store: Store, manifests: unknown[]): void {
  for (const manifest of manifests.filter((each) => each !== null && each !== undefined)) {
    if (!isRecord(manifest))
      throw new KuberollError('bad-manifest', 'A manifest is not a Kubernetes object.');
    try {
      if (Array.isArray(manifest.items)) applyManifests(store, manifest.items);
      else applyOne(store, manifest);
    } catch (error) {
      throw error instanceof Failure ? new KuberollError('bad-manifest', `${error.message}.`) : error;
    }
  }
}
