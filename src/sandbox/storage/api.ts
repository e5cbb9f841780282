import { googleApi, ok } from '../google/api.ts';
import { notImplemented } from '../google/errors.ts';
import type { Api, Call, Reply } from '../http.ts';
import * as buckets from './buckets.ts';
import * as objects from './objects.ts';
import { type Bucket, demand, findBucket, type Storage, type StorageRequest } from './state.ts';
import { readUpload } from './uploads.ts';

type Handler = (request: StorageRequest, bucket: Bucket, ...names: string[]) => Reply | void;

const BUCKET = '/storage/v1/b/([^/]+)';
const OBJECT = `${BUCKET}/o/([^/]+)`;

const getBucket: Handler = (request, bucket) => {
  demand(request, 'storage.buckets.get', bucket);
  return ok(bucket.resource);
};

const getObject: Handler = (request, bucket, name) =>
  objects.getObject(request, bucket, name, request.query.get('alt') === 'media');

const copyObject: Handler = (request, bucket, name, toBucket, toName) => {
  // The query's preconditions are about the destination.
  const source = objects.findObject({ ...request, query: new URLSearchParams() }, 'get', bucket, name);
  return ok(
    objects.insertObject(request, findBucket(request.storage, toBucket), { ...source, name: toName }),
  );
};

/** The first group of each pattern is the bucket. */
const ROUTES: [string, Handler][] = [
  [`GET ${BUCKET}`, getBucket],
  [`PATCH ${BUCKET}`, (request, bucket) => ok(buckets.patchBucket(request, bucket))],
  [`DELETE ${BUCKET}`, buckets.deleteBucket],
  [`GET ${BUCKET}/iam`, (request, bucket) => ok(buckets.readPolicy(request, bucket))],
  [`PUT ${BUCKET}/iam`, (request, bucket) => ok(buckets.writePolicy(request, bucket))],
  [`GET ${BUCKET}/iam/testPermissions`, (request, bucket) => ok(buckets.testPermissions(request, bucket))],
  [`GET ${BUCKET}/o`, (request, bucket) => ok(objects.listObjects(request, bucket))],
  [
    `POST /upload${BUCKET}/o`,
    (request, bucket) => ok(objects.insertObject(request, bucket, readUpload(request))),
  ],
  [`GET (?:/download)?${OBJECT}`, getObject],
  [`PATCH ${OBJECT}`, (request, bucket, name) => ok(objects.patchObject(request, bucket, name))],
  [`DELETE ${OBJECT}`, objects.deleteObject],
  [`POST ${OBJECT}/copyTo/b/([^/]+)/o/([^/]+)`, copyObject],
  // The plain download address, https://storage.googleapis.com/BUCKET/OBJECT.
  [
    '(?:GET|HEAD) /(?!storage/)([^/]+)/(.+)',
    (request, bucket, name) => objects.getObject(request, bucket, name, true),
  ],
];

/** Cloud Storage's JSON API. */
export function storageApi(storage: Storage): Api {
  return googleApi('storage', (call) => answer(storage, call));
}

function answer(storage: Storage, call: Call): Reply {
  const guest = storage.project.admit(call, 'storage.googleapis.com');
  const request = { storage, call, guest, query: call.url.searchParams };
  const line = `${call.method} ${call.url.pathname}`;
  if (line === 'GET /storage/v1/b') return ok(buckets.listBuckets(request));
  if (line === 'POST /storage/v1/b') return ok(buckets.insertBucket(request));
  for (const [pattern, handle] of ROUTES) {
    const [bucket, ...names] = new RegExp(`^${pattern}$`).exec(line)?.slice(1).map(decodeURIComponent) ?? [];
    if (bucket) return handle(request, findBucket(storage, bucket), ...names) ?? { status: 204 };
  }
  throw notImplemented(line);
}
