import type { Reply } from '../../http.ts';
import { isRecord, merged, type Json } from '../model/merge.ts';
import { jsonPatched } from './json-patch.ts';
import { existing, mediaTypeOf, parsedBody, shown, unsupportedMediaType, type Request } from './request.ts';
import { Failure } from './status.ts';
import { create, replace } from './write.ts';

const APPLY = 'application/apply-patch+yaml';
const APPLY_SINCE = 16;

/** Lists that a strategic merge joins item by item. It replaces all others, a Node's taints among them. */
const MERGE_KEYS: Record<string, string> = {
  addresses: 'type',
  conditions: 'type',
  containers: 'name',
  env: 'name',
  initContainers: 'name',
  ownerReferences: 'uid',
  volumes: 'name',
};

function mergeLists(field: string, former: unknown[], patch: unknown[]): unknown[] {
  const mergeKey = MERGE_KEYS[field];
  if (!mergeKey) return patch;
  const keyOf = (item: unknown) => (isRecord(item) ? item[mergeKey] : item);
  const items = new Map(former.map((item) => [keyOf(item), item]));
  for (const item of patch) {
    if (isRecord(item) && item.$patch === 'delete') items.delete(keyOf(item));
    else items.set(keyOf(item), merged(items.get(keyOf(item)), item, mergeLists));
  }
  return [...items.values()];
}

function objectPatch({ call }: Request): Json {
  const body = parsedBody(call);
  if (!isRecord(body)) throw new Failure(400, 'error decoding patch: not an object');
  return body;
}

/** Server-side apply, without its record of who owns each field. */
function apply(request: Request): Reply {
  const former = request.table.get(request.name, request.namespace);
  if (!request.query.get('fieldManager'))
    throw new Failure(422, 'fieldManager: Required value: is required for apply patch');
  if (!former) return create(request, objectPatch(request));
  return replace(request, merged(shown(request, former), objectPatch(request), mergeLists));
}

export function patch(request: Request): Reply {
  const type = mediaTypeOf(request.call);
  const current = () => shown(request, existing(request));
  if (type === APPLY && request.minor >= APPLY_SINCE) return apply(request);
  switch (type) {
    case 'application/merge-patch+json':
      return replace(request, merged(current(), objectPatch(request)));
    case 'application/strategic-merge-patch+json':
      return replace(request, merged(current(), objectPatch(request), mergeLists));
    case 'application/json-patch+json':
      return replace(request, jsonPatched(current(), parsedBody(request.call)));
    default:
      throw unsupportedMediaType(request.call);
  }
}
