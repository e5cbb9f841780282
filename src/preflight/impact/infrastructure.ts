import { bootOf } from '../../boot/boot.ts';
import { newVmBoot } from '../../boot/new-cluster.ts';
import { permissionsFor } from '../../components/roles.ts';
import { when } from '../../core/collections.ts';
import { error, type Finding } from '../../core/findings.ts';
import { inGlobal, locate, nameOf } from '../../gce/paths.ts';
import type { Address } from '../../gce/resources.ts';
import type { Instance, Resource } from '../../gce/types.ts';
import { backendGroup } from '../../infrastructure/balancer.ts';
import type { DeletePlan } from '../../infrastructure/delete/plan.ts';
import type { Remains } from '../../infrastructure/delete/remains.ts';
import { ofKind } from '../../infrastructure/inventory.ts';
import { PROTECTION_LABEL } from '../../infrastructure/masters.ts';
import { growthOf } from '../../infrastructure/groups.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import type { RolePlan } from '../../infrastructure/roles.ts';
import { templateStem } from '../../infrastructure/templates.ts';
import type { Wanted } from '../../infrastructure/wanted.ts';
import { diskQuotaUse } from '../../machine/quota.ts';
import type { Reader } from '../../session/session.ts';
import { combine, type Impact } from '../impact.ts';

const COUNTED: Record<string, string> = {
  firewalls: 'FIREWALLS',
  networks: 'NETWORKS',
  routers: 'ROUTERS',
  subnetworks: 'SUBNETWORKS',
};
const TO_REPAIR: Record<string, string> = { patch: 'update', grow: 'update' };

export function impactOfCreation({ spec }: Reader, plan: CreatePlan): Partial<Impact> {
  const { existing, access, masters, pools, missing, repairs, handover } = plan;
  const machines = ({ subject, running, properties }: RolePlan, path: string, count: number) => ({
    name: nameOf(path),
    zones: [locate(path).zone ?? ''],
    count,
    properties,
    boot: running ? bootOf(properties) : newVmBoot(subject.role),
  });
  const growing = pools.flatMap((pool) =>
    pool.groups.filter((group) => !group.live || growthOf(group) > 0).map((group) => ({ pool, ...group })),
  );
  const templates = [masters, ...pools]
    .filter(({ running }) => !running)
    .map(({ subject }) => templateStem(spec, subject));
  return {
    infrastructure: plan,
    creates: [
      ...missing.masters.map(({ vm }) => machines(masters, vm, 1)),
      ...growing.map(({ pool, path, size, live }) => ({
        ...machines(pool, path, size - (live?.targetSize ?? 0)),
        group: path,
        setsTemplate: !live,
      })),
    ],
    resizes: growing.map(({ path }) => path),
    resources: [
      ...missing.foundation.map((wanted) => ({
        path: wanted.path,
        verb: 'addressType' in wanted.body ? 'createInternal' : 'create',
        quota: quotaOf(wanted),
      })),
      ...templates.map((stem) => ({
        path: inGlobal(spec.project, 'instanceTemplates', stem),
        verb: 'create',
        quota: { INSTANCE_TEMPLATES: 1 },
      })),
      ...growing.filter(({ live }) => !live).map(({ path }) => ({ path, verb: 'create' })),
      ...repairs.map(({ path, method }) => ({ path, verb: TO_REPAIR[method] ?? method })),
      ...(handover
        ? ['deleteAccessConfig', 'addAccessConfig'].map((verb) => ({ path: handover.slot.vm, verb }))
        : []),
      ...missing.backends.map(({ zone }) => ({ path: backendGroup(spec, zone), verb: 'update' })),
    ],
    permissions: [
      ...when(access.accounts.length > 0, 'iam.serviceAccounts.create'),
      ...when(!existing.sharing, 'storage.buckets.create'),
    ],
  };
}

/** The label counts whatever the file says, and the file counts before any run has applied it. */
function checkProtection(
  { spec }: Reader,
  toDelete: (Resource & { labels?: Record<string, string> })[],
): Finding[] {
  const isProtected = spec.deletionProtection || toDelete.some(({ labels }) => labels?.[PROTECTION_LABEL]);
  const remedy =
    'To delete it, take `deletionProtection` out of its cluster file and run `kuberoll apply` first.';
  return when(
    isProtected && toDelete.length > 0,
    error('deletion-protection', `Cluster ${spec.name} has deletionProtection.`, remedy),
  );
}

export function impactOfDeletion(
  reader: Reader,
  { toDelete }: DeletePlan,
  { accounts, revocations }: Remains,
): Impact {
  const verbFor = ({ addressType }: Partial<Address>) =>
    addressType === 'INTERNAL' ? 'deleteInternal' : 'delete';
  return combine({
    findings: checkProtection(reader, toDelete),
    deletes: ofKind<Instance>(toDelete, 'instances'),
    resources: toDelete.map((resource) => ({ path: resource.selfLink, verb: verbFor(resource) })),
    permissions: [
      ...when(accounts.length > 0, 'iam.serviceAccounts.delete'),
      ...permissionsFor(reader.spec, revocations),
    ],
  });
}

function quotaOf({ path, body }: Wanted): Record<string, number> {
  const { addressType, sizeGb, type = '' } = body as { addressType?: string; sizeGb?: string; type?: string };
  const { collection } = locate(path);
  if (collection === 'addresses')
    return { [addressType === 'INTERNAL' ? 'INTERNAL_ADDRESSES' : 'STATIC_ADDRESSES']: 1 };
  if (sizeGb) return diskQuotaUse(type, sizeGb);
  const metric = COUNTED[collection];
  return metric ? { [metric]: 1 } : {};
}
