import { ApiError } from '../google/errors.ts';
import type { Policy } from '../google/policy.ts';
import { type Guest, OPERATOR, type Project } from '../google/project.ts';
import type { Call } from '../http.ts';
import type { Time } from '../timers.ts';

export interface StoredObject {
  name: string;
  content: Buffer;
  generation: number;
  metageneration: number;
  timeCreated: string;
  contentType: string;
  cacheControl?: string;
  metadata?: Record<string, string>;
}

interface BucketResource {
  name: string;
  projectNumber: string;
  metageneration: string;
  iamConfiguration: { uniformBucketLevelAccess: { enabled: boolean }; publicAccessPrevention: string };
  versioning?: { enabled: boolean };
}

export interface Bucket {
  resource: BucketResource;
  policy: Policy;
  objects: Map<string, StoredObject>;
  /** Former generations, kept while versioning is on. */
  noncurrent: StoredObject[];
}

export interface Storage {
  project: Project;
  buckets: Map<string, Bucket>;
  time: Time;
  lastGeneration: number;
}

export interface StorageRequest {
  storage: Storage;
  call: Call;
  query: URLSearchParams;
  guest?: Guest;
}

export function findBucket({ buckets }: Storage, name: string): Bucket {
  const bucket = buckets.get(name);
  if (!bucket) throw new ApiError(404, 'notFound', 'The specified bucket does not exist.');
  return bucket;
}

type Caller = Pick<StorageRequest, 'storage' | 'guest'>;

export function allowed({ storage, guest }: Caller, permission: string, bucket?: Bucket, object?: string) {
  const { project } = storage;
  const resource = `projects/_/buckets/${bucket?.resource.name}${object ? `/objects/${object}` : ''}`;
  if (!bucket || bucket.resource.projectNumber === project.number) {
    return project.allows(guest, permission, resource, bucket?.policy);
  }
  // Roles in our project count for nothing in somebody else's bucket.
  const identity = guest ? `serviceAccount:${guest.email}` : `user:${OPERATOR}`;
  return bucket.policy.allows([identity, 'allUsers', 'allAuthenticatedUsers'], permission, resource);
}

export function demand(caller: Caller, permission: string, bucket?: Bucket, object?: string): void {
  if (allowed(caller, permission, bucket, object)) return;
  const who = caller.guest?.email ?? OPERATOR;
  const message = `${who} does not have ${permission} access to the Google Cloud Storage resource. Permission '${permission}' denied on resource (or it may not exist).`;
  throw new ApiError(403, 'forbidden', message);
}

export function preconditionFailed(): ApiError {
  return new ApiError(
    412,
    'conditionNotMet',
    'At least one of the pre-conditions you specified did not hold.',
  );
}
