import { z } from 'zod';
import { mergePatch, readBody, unlessEmpty } from '../google/api.ts';
import { ApiError, badRequest } from '../google/errors.ts';
import { Policy, policySchema } from '../google/policy.ts';
import {
  allowed,
  type Bucket,
  demand,
  preconditionFailed,
  type Storage,
  type StorageRequest,
} from './state.ts';

const toggle = z.strictObject({ enabled: z.boolean() });

const settings = z
  .strictObject({
    location: z.string(),
    storageClass: z.string(),
    labels: z.record(z.string().regex(/^[a-z][\w-]{0,62}$/), z.string().max(63).nullable()),
    versioning: toggle,
    lifecycle: z.unknown(),
    softDeletePolicy: z.unknown(),
    encryption: z.unknown(),
    iamConfiguration: z
      .strictObject({
        uniformBucketLevelAccess: toggle,
        publicAccessPrevention: z.enum(['inherited', 'enforced']),
      })
      .partial(),
  })
  .partial();

const creation = settings.extend({
  name: z
    .string()
    .regex(/^[a-z0-9][-a-z0-9_.]{1,61}[a-z0-9]$/, 'is not a valid bucket name')
    .refine((name) => !/^goog|google/.test(name), 'may not name Google'),
});

/** With a `projectNumber`, the bucket is somebody else's. */
export function addBucket(
  storage: Storage,
  given: z.output<typeof creation>,
  projectNumber?: string,
): Bucket {
  const defaults = {
    kind: 'storage#bucket',
    id: given.name,
    name: given.name,
    projectNumber: projectNumber ?? storage.project.number,
    metageneration: '1',
    storageClass: 'STANDARD',
    timeCreated: new Date(storage.time.now()).toISOString(),
    iamConfiguration: { uniformBucketLevelAccess: { enabled: false }, publicAccessPrevention: 'inherited' },
  };
  const resource = mergePatch(defaults, { ...given, location: (given.location ?? 'US').toUpperCase() });
  const owner = projectNumber ?? storage.project.id;
  // Every new bucket lets the project's editors and viewers in, the default VM account among them.
  const policy = new Policy(
    ['Bucket', 'Object'].flatMap((what) => [
      {
        role: `roles/storage.legacy${what}Owner`,
        members: [`projectEditor:${owner}`, `projectOwner:${owner}`],
      },
      { role: `roles/storage.legacy${what}Reader`, members: [`projectViewer:${owner}`] },
    ]),
  );
  const bucket = { resource, policy, objects: new Map(), noncurrent: [] };
  storage.buckets.set(given.name, bucket);
  return bucket;
}

export function insertBucket(request: StorageRequest): object {
  const { storage, call } = request;
  demandInProject(request, 'storage.buckets.create');
  const given = readBody(call.body, creation);
  const taken = storage.buckets.get(given.name);
  if (!taken) return addBucket(storage, given).resource;
  const message =
    taken.resource.projectNumber === storage.project.number
      ? 'Your previous request to create the named bucket succeeded and you already own it.'
      : 'The requested bucket name is not available. The bucket namespace is shared by all users of the system.';
  throw new ApiError(409, 'conflict', message);
}

export function listBuckets(request: StorageRequest): object {
  const { storage, query } = request;
  demandInProject(request, 'storage.buckets.list');
  const items = [...storage.buckets.values()]
    .map(({ resource }) => resource)
    .filter(({ projectNumber }) => projectNumber === storage.project.number)
    .filter(({ name }) => name.startsWith(query.get('prefix') ?? ''));
  return { kind: 'storage#buckets', items: unlessEmpty(items) };
}

function demandInProject(request: StorageRequest, permission: string): void {
  const project = request.query.get('project');
  if (!request.storage.project.isNamed(project)) throw badRequest(`Unknown project id: ${project}`);
  demand(request, permission);
}

export function patchBucket(request: StorageRequest, bucket: Bucket): object {
  demand(request, 'storage.buckets.update', bucket);
  const { metageneration } = bucket.resource;
  if ((request.query.get('ifMetagenerationMatch') ?? metageneration) !== metageneration)
    throw preconditionFailed();
  const patch = readBody(request.call.body, settings);
  bucket.resource = mergePatch(bucket.resource, {
    ...patch,
    metageneration: String(Number(metageneration) + 1),
  });
  return bucket.resource;
}

export function deleteBucket(request: StorageRequest, bucket: Bucket): void {
  demand(request, 'storage.buckets.delete', bucket);
  if (bucket.objects.size + bucket.noncurrent.length > 0) {
    throw new ApiError(409, 'conflict', 'The bucket you tried to delete is not empty.');
  }
  request.storage.buckets.delete(bucket.resource.name);
}

export function readPolicy(request: StorageRequest, bucket: Bucket): object {
  demand(request, 'storage.buckets.getIamPolicy', bucket);
  const version = Number(request.query.get('optionsRequestedPolicyVersion') ?? 1);
  if (version < 3 && bucket.policy.bindings.some(({ condition }) => condition)) {
    throw badRequest(
      `Requested policy version (${version}) cannot be less than the existing policy version (3).`,
    );
  }
  return policyView(bucket);
}

export function writePolicy(request: StorageRequest, bucket: Bucket): object {
  demand(request, 'storage.buckets.setIamPolicy', bucket);
  const policy = readBody(request.call.body, policySchema);
  const { uniformBucketLevelAccess, publicAccessPrevention } = bucket.resource.iamConfiguration;
  for (const { condition, members } of policy.bindings) {
    if (condition && !uniformBucketLevelAccess.enabled) {
      throw new ApiError(
        412,
        'conditionNotMet',
        'To set IAM conditions, enable uniform bucket-level access.',
      );
    }
    if (publicAccessPrevention === 'enforced' && members.some((member) => member.startsWith('all'))) {
      throw new ApiError(412, 'conditionNotMet', 'Public access prevention is enforced on this bucket.');
    }
  }
  bucket.policy.write(policy, request.storage.project.hasAccount, preconditionFailed());
  return policyView(bucket);
}

function policyView({ resource, policy }: Bucket): object {
  return { kind: 'storage#policy', resourceId: `projects/_/buckets/${resource.name}`, ...policy.read(3) };
}

export function testPermissions(request: StorageRequest, bucket: Bucket): object {
  const granted = request.query.getAll('permissions').filter((name) => allowed(request, name, bucket));
  return { kind: 'storage#testIamPermissionsResponse', permissions: unlessEmpty(granted) };
}
