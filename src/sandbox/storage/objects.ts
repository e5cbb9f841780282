import { by, unique } from '../../core/collections.ts';
import { mergePatch, ok, readBody, unlessEmpty } from '../google/api.ts';
import { ApiError, badRequest } from '../google/errors.ts';
import type { Reply } from '../http.ts';
import {
  type Bucket,
  demand,
  preconditionFailed,
  type Storage,
  type StorageRequest,
  type StoredObject,
} from './state.ts';
import { md5Of, objectSettings, type Upload } from './uploads.ts';

const FIRST_PAGE = 2;

export function storeObject(storage: Storage, bucket: Bucket, { md5Hash, ...upload }: Upload): StoredObject {
  storage.lastGeneration = Math.max(storage.lastGeneration + 1, storage.time.now() * 1000);
  const object = {
    ...upload,
    contentType: upload.contentType ?? 'application/octet-stream',
    generation: storage.lastGeneration,
    metageneration: 1,
    timeCreated: new Date(storage.time.now()).toISOString(),
  };
  retire(bucket, upload.name);
  bucket.objects.set(upload.name, object);
  return object;
}

function retire(bucket: Bucket, name: string): void {
  const live = bucket.objects.get(name);
  if (live && bucket.resource.versioning?.enabled) bucket.noncurrent.push(live);
  bucket.objects.delete(name);
}

export function insertObject(request: StorageRequest, bucket: Bucket, upload: Upload): object {
  const live = bucket.objects.get(upload.name);
  demand(request, 'storage.objects.create', bucket, upload.name);
  checkPreconditions(request, live);
  if (live) demand(request, 'storage.objects.delete', bucket, upload.name);
  return view(bucket, storeObject(request.storage, bucket, upload));
}

export function getObject(request: StorageRequest, bucket: Bucket, name: string, media: boolean): Reply {
  const object = findObject(request, 'get', bucket, name);
  if (!media) return ok(view(bucket, object));
  const headers = {
    'content-type': object.contentType,
    'x-goog-generation': String(object.generation),
    'x-goog-metageneration': String(object.metageneration),
    'x-goog-hash': `md5=${md5Of(object.content)}`,
  };
  return { status: 200, headers, body: object.content };
}

export function patchObject(request: StorageRequest, bucket: Bucket, name: string): object {
  const object = findObject(request, 'update', bucket, name);
  const patch = readBody(request.call.body, objectSettings.omit({ name: true, md5Hash: true }));
  Object.assign(object, mergePatch(object, patch), { metageneration: object.metageneration + 1 });
  return view(bucket, object);
}

export function deleteObject(request: StorageRequest, bucket: Bucket, name: string): void {
  const object = findObject(request, 'delete', bucket, name);
  if (bucket.objects.get(name) === object) retire(bucket, name);
  if (request.query.has('generation'))
    bucket.noncurrent = bucket.noncurrent.filter((other) => other !== object);
}

export function listObjects(request: StorageRequest, bucket: Bucket): object {
  demand(request, 'storage.objects.list', bucket);
  const { query } = request;
  const [prefix, delimiter] = [query.get('prefix') ?? '', query.get('delimiter')];
  const keyOf = ({ name, generation }: StoredObject) => `${name}\n${generation}`;
  const folderOf = ({ name }: StoredObject) => {
    const end = delimiter ? name.indexOf(delimiter, prefix.length) : -1;
    return end < 0 ? undefined : name.slice(0, end) + delimiter;
  };
  const all = [...bucket.objects.values(), ...(query.get('versions') === 'true' ? bucket.noncurrent : [])]
    .filter(({ name }) => name.startsWith(prefix))
    .sort(by(keyOf));

  const after = Buffer.from(query.get('pageToken') ?? '', 'base64url').toString();
  const left = all.filter((object) => !folderOf(object) && keyOf(object) > after);
  const page = left.slice(0, Math.min(Number(query.get('maxResults') ?? 1000), after ? 1000 : FIRST_PAGE));
  const last = page.length < left.length ? page.at(-1) : undefined;
  return {
    kind: 'storage#objects',
    nextPageToken: last && Buffer.from(keyOf(last)).toString('base64url'),
    prefixes: after ? undefined : unlessEmpty(unique(all.flatMap((object) => folderOf(object) ?? []))),
    items: unlessEmpty(page.map((object) => view(bucket, object))),
  };
}

export function findObject(
  request: StorageRequest,
  verb: string,
  bucket: Bucket,
  name: string,
): StoredObject {
  demand(request, `storage.objects.${verb}`, bucket, name);
  const generation = request.query.get('generation');
  const live = bucket.objects.get(name);
  const object = generation
    ? [live, ...bucket.noncurrent].find((one) => one?.name === name && String(one.generation) === generation)
    : live;
  if (!object) throw new ApiError(404, 'notFound', `No such object: ${bucket.resource.name}/${name}`);
  checkPreconditions(request, object);
  return object;
}

function checkPreconditions({ query }: StorageRequest, object: StoredObject | undefined): void {
  const actual = { Generation: object?.generation ?? 0, Metageneration: object?.metageneration ?? 0 };
  for (const [name, value] of Object.entries(actual)) {
    const wanted = query.get(`if${name}Match`);
    if (wanted !== null && !/^\d+$/.test(wanted)) throw badRequest(`Invalid long value: '${wanted}'.`);
    if (wanted !== null && Number(wanted) !== value) throw preconditionFailed();
  }
}

function view(
  { resource }: Bucket,
  { content, generation, metageneration, ...object }: StoredObject,
): object {
  return {
    kind: 'storage#object',
    id: `${resource.name}/${object.name}/${generation}`,
    bucket: resource.name,
    ...object,
    generation: String(generation),
    metageneration: String(metageneration),
    size: String(content.length),
    md5Hash: md5Of(content),
    updated: object.timeCreated,
  };
}
