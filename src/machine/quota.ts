import type { Cluster } from '../cluster/cluster.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceProperties } from '../gce/types.ts';

/** How much of each quota one VM in a zone takes, by metric. */
export async function quotaUse(
  cluster: Cluster,
  zone: string,
  properties: InstanceProperties,
): Promise<Record<string, number>> {
  const [quotas, machine] = await Promise.all([
    cluster.quotas(),
    cluster.machineType(zone, properties.machineType),
  ]);
  const { scheduling, disks = [], networkInterfaces = [], machineType } = properties;
  const isSpot = scheduling?.preemptible === true || scheduling?.provisioningModel === 'SPOT';
  const family = nameOf(machineType).split('-')[0]?.toUpperCase();
  // N1 and E2 count as plain CPUS, and so do spot VMs in a project with no quota for them.
  const ownMetric = family !== 'E2' && quotas.has(`${family}_CPUS`) ? `${family}_CPUS` : 'CPUS';
  const cpus = machine?.guestCpus ?? 0;
  const use: Record<string, number> = {
    INSTANCES: 1,
    CPUS_ALL_REGIONS: cpus,
    [isSpot && quotas.get('PREEMPTIBLE_CPUS')?.limit ? 'PREEMPTIBLE_CPUS' : ownMetric]: cpus,
    IN_USE_ADDRESSES: networkInterfaces.filter((nic) => nic.accessConfigs?.length).length,
  };
  for (const { initializeParams: { diskType = 'pd-standard', diskSizeGb = '0' } = {} } of disks) {
    const metric = /pd-(ssd|balanced)$/.test(diskType)
      ? 'SSD_TOTAL_GB'
      : diskType.endsWith('pd-standard') && 'DISKS_TOTAL_GB';
    if (metric) use[metric] = (use[metric] ?? 0) + Number(diskSizeGb);
  }
  return use;
}

export async function quotaLeft(cluster: Cluster, metric: string): Promise<number> {
  const { limit = -1, usage = 0 } = (await cluster.quotas()).get(metric) ?? {};
  return limit < 0 ? Infinity : Math.max(0, limit - usage);
}
