import { unique } from '../../core/collections.ts';
import { error, type Finding } from '../../core/findings.ts';
import { locate, nameOf } from '../../gce/paths.ts';
import type { InstanceProperties, MachineType } from '../../gce/types.ts';
import { machineKey, observeProject } from '../../cluster/project.ts';
import { checkQuotas, quotaUse, times } from '../../machine/quota.ts';
import type { Session } from '../../session/session.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import type { Wanted } from '../../infrastructure/wanted.ts';

/** VMs of one kind that are to be made in one zone. */
interface Batch {
  zone: string;
  count: number;
  properties: InstanceProperties;
  isMaster?: boolean;
}

const COUNTED: Record<string, string> = {
  firewalls: 'FIREWALLS',
  networks: 'NETWORKS',
  routers: 'ROUTERS',
  subnetworks: 'SUBNETWORKS',
};

/** Whether the zones offer these machines, and the quotas have room for them. */
export async function checkRoom(session: Session, plan: CreatePlan): Promise<Finding[]> {
  const batches = batchesOf(plan);
  if (batches.length === 0 && plan.missing.foundation.length === 0) return [];
  const keyOf = ({ zone, properties }: Batch) => machineKey(zone, properties);
  const project = await observeProject(session, batches.map(keyOf));
  const machineOf = (batch: Batch) => project.machineTypes.get(keyOf(batch));
  const overdrawn = checkQuotas(project, 'The cluster needs', [
    ...batches.flatMap((batch) => times(batch.count, quotaUse(batch.properties, machineOf(batch), project))),
    ...plan.missing.foundation.flatMap((wanted) => Object.entries(useOf(wanted))),
    ['INSTANCE_TEMPLATES', [plan.masters, ...plan.pools].filter(({ running }) => !running).length],
  ]);
  const unfit = unique(batches.flatMap((batch) => objectionTo(batch, machineOf(batch)) ?? []));
  const remedy = 'Check the zone, and see `gcloud compute machine-types list --zones ZONE`.';
  return [...unfit.map((message) => error('machine-type', message, remedy)), ...overdrawn];
}

function objectionTo({ zone, properties, isMaster }: Batch, machine?: MachineType): string | undefined {
  if (!machine) return `Zone ${zone} has no machine type ${properties.machineType}.`;
  const isTooSmall = isMaster && (machine.guestCpus < 2 || machine.memoryMb < 1700);
  return isTooSmall
    ? `kubeadm needs 2 CPUs and 1,700 MB on a master, which ${machine.name} does not have.`
    : undefined;
}

function batchesOf({ masters, pools, missing }: CreatePlan): Batch[] {
  return [
    ...missing.masters.map(({ zone }) => ({
      zone,
      count: 1,
      properties: masters.properties,
      isMaster: true,
    })),
    ...pools.flatMap(({ groups, properties }) =>
      groups
        .filter(({ size, live }) => !live || size > (live.targetSize ?? 0))
        .map(({ path, size, live }) => ({
          zone: locate(path).zone ?? '',
          count: size - (live?.targetSize ?? 0),
          properties,
        })),
    ),
  ];
}

function useOf({ path, body }: Wanted): Record<string, number> {
  const { addressType, sizeGb, type = '' } = body as { addressType?: string; sizeGb?: string; type?: string };
  const { collection } = locate(path);
  if (collection === 'addresses')
    return { [addressType === 'INTERNAL' ? 'INTERNAL_ADDRESSES' : 'STATIC_ADDRESSES']: 1 };
  if (nameOf(type) === 'pd-ssd') return { SSD_TOTAL_GB: Number(sizeGb) };
  const metric = COUNTED[collection];
  return metric ? { [metric]: 1 } : {};
}
