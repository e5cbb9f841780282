import type { Cluster } from '../cluster/cluster.ts';
import { nameOf } from '../gce/paths.ts';
import { PER_FAMILY, seriesName, seriesOf } from '../gce/series.ts';
import type { InstanceProperties, MachineType, Quota } from '../gce/types.ts';
import { isPreemptible, localSsdsOf } from './hardware.ts';

const LOCAL_SSD_GB = 375;
const DISK_METRICS: Record<string, string> = {
  'pd-standard': 'DISKS_TOTAL_GB',
  'pd-balanced': 'SSD_TOTAL_GB',
  'pd-ssd': 'SSD_TOTAL_GB',
  'hyperdisk-balanced': 'HDB_TOTAL_GB',
};

/** How much of each quota a disk takes, by metric. */
export function diskQuotaUse(diskType: string, sizeGb: string): Record<string, number> {
  const metric = DISK_METRICS[nameOf(diskType)];
  return metric ? { [metric]: Number(sizeGb) } : {};
}

/** The same for one VM in a zone. */
export async function quotaUse(
  cluster: Cluster,
  zone: string,
  vm: InstanceProperties,
): Promise<Record<string, number>> {
  const [quotas, machine] = await Promise.all([cluster.quotas(), cluster.machineType(zone, vm.machineType)]);
  const { disks = [], networkInterfaces = [] } = vm;
  const use: Record<string, number> = {
    INSTANCES: 1,
    IN_USE_ADDRESSES: networkInterfaces.filter((nic) => nic.accessConfigs?.length).length,
  };
  const add = (metric: string, amount: number, ifPreemptible = metric) => {
    // Spot VMs count as ordinary ones in a project that has no quota for them.
    const charged = isPreemptible(vm) && quotas.get(ifPreemptible)?.limit ? ifPreemptible : metric;
    if (amount > 0) use[charged] = (use[charged] ?? 0) + amount;
  };

  const cpuMetric = cpuMetricOf(vm.machineType, quotas);
  add('CPUS_ALL_REGIONS', machine?.guestCpus ?? 0);
  if (cpuMetric) add(cpuMetric, machine?.guestCpus ?? 0, 'PREEMPTIBLE_CPUS');
  for (const { type, count } of gpusOf(vm, machine)) {
    const metric = `${type.replace('tesla-', '').replaceAll('-', '_').toUpperCase()}_GPUS`;
    add(metric, count, `PREEMPTIBLE_${metric}`);
    add('GPUS_ALL_REGIONS', count);
  }
  add('LOCAL_SSD_TOTAL_GB', LOCAL_SSD_GB * localSsdsOf(vm).length, 'PREEMPTIBLE_LOCAL_SSD_GB');
  for (const { initializeParams: { diskType = 'pd-standard', diskSizeGb = '0' } = {} } of disks)
    for (const [metric, size] of Object.entries(diskQuotaUse(diskType, diskSizeGb))) add(metric, size);
  return use;
}

function cpuMetricOf(machineType: string, quotas: Map<string, Quota>): string | undefined {
  const own = `${seriesName(machineType).toUpperCase()}_CPUS`;
  const series = seriesOf(machineType);
  return series ? series.cpuMetric : quotas.has(own) ? own : PER_FAMILY;
}

function gpusOf({ guestAccelerators = [] }: InstanceProperties, machine?: MachineType) {
  return (
    machine?.accelerators?.map((gpu) => ({
      type: gpu.guestAcceleratorType,
      count: gpu.guestAcceleratorCount,
    })) ??
    guestAccelerators.map((gpu) => ({ type: nameOf(gpu.acceleratorType), count: gpu.acceleratorCount }))
  );
}

export async function quotaLeft(cluster: Cluster, metric: string): Promise<number> {
  const { limit = -1, usage = 0 } = (await cluster.quotas()).get(metric) ?? {};
  return limit < 0 ? Infinity : Math.max(0, limit - usage);
}
