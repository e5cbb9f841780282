import type { Reply } from '../../http.ts';
import { deleteNow, deletePod } from '../model/deletion.ts';
import { isTerminating } from '../model/facts.ts';
import type { KubeObject, Pod } from '../model/objects.ts';
import { existing, isDryRun, objectBody, shown, type Request } from './request.ts';
import { conflict } from './status.ts';

export interface DeleteOptions {
  gracePeriodSeconds?: number;
  preconditions?: { uid?: string; resourceVersion?: string };
  dryRun?: string[];
}

export function checkPreconditions(
  { resource }: Request,
  { metadata }: KubeObject,
  options: DeleteOptions,
): void {
  for (const [field, word] of [
    ['uid', 'UID'],
    ['resourceVersion', 'ResourceVersion'],
  ] as const) {
    const wanted = options.preconditions?.[field] ?? metadata[field];
    const why = `the ${word} in the precondition (${wanted}) does not match the ${word} in record (${metadata[field]})`;
    if (wanted !== metadata[field]) throw conflict(resource.kind, metadata.name, why);
  }
}

function optionsOf({ call, query }: Request): DeleteOptions {
  if (call.body.length > 0) return objectBody(call);
  return query.has('gracePeriodSeconds')
    ? { gracePeriodSeconds: Number(query.get('gracePeriodSeconds')) }
    : {};
}

function removePod({ world, ledger }: Request, pod: Pod, { gracePeriodSeconds }: DeleteOptions): void {
  if (!isTerminating(pod) || gracePeriodSeconds === 0) ledger.recordDeletion(pod);
  deletePod(world.store, pod, gracePeriodSeconds);
}

export function remove(request: Request): Reply {
  const { resource, table } = request;
  const object = existing(request);
  const options = optionsOf(request);
  const isPod = resource.kind === 'Pod';
  checkPreconditions(request, object, options);
  if (!isDryRun(request, options)) {
    if (isPod) removePod(request, object as Pod, options);
    else deleteNow(table, object);
  }
  if (isPod) return { status: 200, body: shown(request, table.latest(object) ?? object) };
  const details = { name: object.metadata.name, kind: resource.name, uid: object.metadata.uid };
  return {
    status: 200,
    body: { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details },
  };
}
