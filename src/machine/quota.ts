import { groupBy, sum } from '../core/collections.ts';
import { error, type Finding } from '../core/findings.ts';
import { grouped } from '../core/words.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceProperties, MachineType } from '../gce/types.ts';
import type { ProjectView } from '../cluster/project.ts';

/** How much of each quota one VM takes. */
export function quotaUse(
  properties: InstanceProperties,
  machine: MachineType | undefined,
  { quotas }: ProjectView,
): Record<string, number> {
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

export function quotaLeft({ quotas }: ProjectView, metric: string): number {
  const { limit = -1, usage = 0 } = quotas.get(metric) ?? {};
  return limit < 0 ? Infinity : Math.max(0, limit - usage);
}

/** `needs` may name a metric several times. `who` starts the message: "The masters need". */
export function checkQuotas(
  project: ProjectView,
  who: string,
  needs: [metric: string, more: number][],
): Finding[] {
  return [...groupBy(needs, ([metric]) => metric)].flatMap(([metric, some]) => {
    const [more, left] = [sum(some, ([, each]) => each), quotaLeft(project, metric)];
    const message = `${who} ${grouped(more)} more of the ${metric} quota, which has ${grouped(left)} left.`;
    return more > left
      ? error('quota', message, 'Ask for more under IAM & Admin > Quotas, or free some.')
      : [];
  });
}

/** What `count` VMs take; a negative count gives it back. */
export function times(count: number, use: Record<string, number>): [metric: string, more: number][] {
  return Object.entries(use).map(([metric, each]) => [metric, each * count]);
}
