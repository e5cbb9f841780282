import { sum, unique } from '../../../core/collections.ts';
import { unless } from '../../../core/errors.ts';
import type { Finding } from '../../../core/findings.ts';
import { grouped } from '../../../core/words.ts';
import { inProject, inRegion, inZone, locate, nameOf, regionOf } from '../../../gce/paths.ts';
import type { InstanceProperties, MachineType, Quota } from '../../../gce/types.ts';
import { error } from '../../checks/facts.ts';
import { quotaLeft, quotaUse } from '../../nodes/surge.ts';
import { machineKey, type ProjectView } from '../../observe/project.ts';
import type { Session } from '../../session.ts';
import type { CreatePlan } from '../plan.ts';
import type { Wanted } from '../wanted.ts';

/** VMs of one kind that are to be made in one zone. */
interface Batch {
  zone: string;
  count: number;
  properties: InstanceProperties;
  isMaster?: boolean;
}

type Use = Record<string, number>;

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
  const project = await observeRoom(session, batches);
  const machineOf = ({ zone, properties }: Batch) => project.machineTypes.get(machineKey(zone, properties));
  const uses: [Use, number][] = [
    ...batches.map((batch): [Use, number] => [
      quotaUse(batch.properties, machineOf(batch), project),
      batch.count,
    ]),
    ...plan.missing.foundation.map((wanted): [Use, number] => [useOf(wanted), 1]),
    [{ INSTANCE_TEMPLATES: 1 }, [plan.masters, ...plan.pools].filter(({ running }) => !running).length],
  ];
  const overdrawn = unique(uses.flatMap(([use]) => Object.keys(use))).flatMap((metric) => {
    const [needed, left] = [
      sum(uses, ([use, times]) => (use[metric] ?? 0) * times),
      quotaLeft(project, metric),
    ];
    const message = `The cluster needs ${grouped(needed)} more of the ${metric} quota, which has ${grouped(left)} left.`;
    return needed > left
      ? error('quota', message, 'Ask for more under IAM & Admin > Quotas, or make it smaller.')
      : [];
  });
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

function useOf({ path, body }: Wanted): Use {
  const { addressType, sizeGb, type = '' } = body as { addressType?: string; sizeGb?: string; type?: string };
  const { collection } = locate(path);
  if (collection === 'addresses')
    return { [addressType === 'INTERNAL' ? 'INTERNAL_ADDRESSES' : 'STATIC_ADDRESSES']: 1 };
  if (nameOf(type) === 'pd-ssd') return { SSD_TOTAL_GB: Number(sizeGb) };
  const metric = COUNTED[collection];
  return metric ? { [metric]: 1 } : {};
}

async function observeRoom({ compute, spec }: Session, batches: Batch[]): Promise<ProjectView> {
  const keys = unique(batches.map(({ zone, properties }) => machineKey(zone, properties)));
  // A zone that does not exist is refused as a bad value, not as a missing thing.
  const machineType = (key: string) =>
    unless(['rejected'], compute.find<MachineType>(inZone(spec.project, key)));
  const quotasOf = async (path: string) =>
    (await unless(['forbidden', 'rejected'], compute.find<{ quotas?: Quota[] }>(path)))?.quotas ?? [];
  const [machineTypes, ...quotas] = await Promise.all([
    Promise.all(keys.map(async (key) => [key, await machineType(key)] as const)),
    quotasOf(inProject(spec.project)),
    quotasOf(inRegion(spec.project, regionOf(spec.zone))),
  ]);
  return {
    machineTypes: new Map(machineTypes),
    quotas: new Map(quotas.flat().map((quota) => [quota.metric, quota])),
  };
}
