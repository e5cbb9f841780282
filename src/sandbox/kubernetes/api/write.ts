import { isDeepStrictEqual } from 'node:util';
import type { Reply } from '../../http.ts';
import { deleteNow } from '../model/deletion.ts';
import { merged, type Json } from '../model/merge.ts';
import { generatedName } from '../model/names.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Draft } from '../model/table.ts';
import { fromDialect } from './dialect.ts';
import { admit, existing, isDryRun, shown, type Request } from './request.ts';
import type { Resource } from './resources.ts';
import { conflict, Failure, invalid, notFound } from './status.ts';
import { normalised, validate } from './validation.ts';

const FIRST_STATUS: Record<string, object> = {
  Namespace: { phase: 'Active' },
  Pod: { phase: 'Pending' },
  PodDisruptionBudget: { disruptionsAllowed: 0, currentHealthy: 0, desiredHealthy: 0, expectedPods: 0 },
  PersistentVolume: { phase: 'Available' },
  PersistentVolumeClaim: { phase: 'Pending' },
};

/** The object as it is first stored. Only a Node brings its own status. */
export function draftOf(resource: Resource, object: KubeObject): Draft {
  validate(resource, object);
  const isNode = resource.kind === 'Node';
  const status = isNode ? object.status : FIRST_STATUS[resource.kind];
  const generation = object.spec && !isNode ? 1 : undefined;
  return merged({ ...object }, { metadata: { generation }, status: status ?? (object.spec && {}) });
}

function sentObject({ resource, minor, namespace }: Request, body: Json, former?: KubeObject): KubeObject {
  const object = fromDialect(normalised(resource, body), resource, minor, former);
  if (namespace && (object.metadata.namespace ?? namespace) !== namespace)
    throw new Failure(
      400,
      'the namespace of the provided object does not match the namespace sent on the request',
    );
  return merged(object, { metadata: { namespace } });
}

export function create(request: Request, body: Json): Reply {
  const { resource, table, namespace, world } = request;
  const sent = sentObject(request, body);
  const { generateName } = sent.metadata;
  const isTaken = (name: string) => table.get(name, namespace) !== undefined;
  const name = sent.metadata.name || (generateName ? generatedName(generateName, isTaken) : '');
  if (resource.namespaced && !world.store.table('namespaces').get(namespace))
    throw notFound('namespaces', namespace ?? '');
  const draft = draftOf(resource, merged(sent, { metadata: { name } }));
  if (resource.kind === 'Pod') admit(request, { resource: 'pods', metadata: draft.metadata });
  if (isTaken(name))
    throw new Failure(409, `${resource.name} "${name}" already exists`, 'AlreadyExists', {
      name,
      kind: resource.name,
    });
  return { status: 201, body: shown(request, isDryRun(request) ? sent : table.create(draft)) };
}

function checkIdentity({ resource, call }: Request, former: KubeObject, { metadata }: KubeObject): void {
  const { name, uid, resourceVersion } = former.metadata;
  if (metadata.name !== name)
    throw new Failure(400, 'the name of the object does not match the name on the URL');
  if ((metadata.resourceVersion ?? resourceVersion) !== resourceVersion)
    throw conflict(
      resource.name,
      name,
      'the object has been modified; please apply your changes to the latest version and try again',
    );
  if ((metadata.uid ?? uid) === uid) return;
  throw call.method === 'PUT'
    ? conflict(resource.name, name, 'Precondition failed: the UID differs')
    : invalid(resource, name, 'metadata.uid: field is immutable');
}

/** `sent` with everything that only the server may set taken from `former`. */
export function successorOf(former: KubeObject, sent: KubeObject): KubeObject {
  const { uid, resourceVersion, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } =
    former.metadata;
  const step = isDeepStrictEqual(former.spec, sent.spec) ? 0 : 1;
  const generation = former.metadata.generation && former.metadata.generation + step;
  const metadata = {
    uid,
    resourceVersion,
    creationTimestamp,
    deletionTimestamp,
    deletionGracePeriodSeconds,
    generation,
  };
  return { ...merged(sent, { metadata, status: null }), ...(former.status && { status: former.status }) };
}

export function replace(request: Request, body: Json): Reply {
  const { resource, table, subresource } = request;
  const former = existing(request);
  const sent = sentObject(request, body, former);
  checkIdentity(request, former, sent);
  const next =
    subresource === 'status' ? { ...former, status: sent.status ?? {} } : successorOf(former, sent);
  validate(resource, next);
  if (isDryRun(request)) return { status: 200, body: shown(request, next) };
  const stored = table.put(next);
  // Its last finalizer may just have gone.
  if (stored.metadata.deletionGracePeriodSeconds === 0) deleteNow(table, stored);
  return { status: 200, body: shown(request, stored) };
}
