import { ApiError } from '../google/errors.ts';
import { nameOf, regionOf } from './links.ts';
import { seriesOf } from './series.ts';
import type { Compute } from './state.ts';
import type { Disk, Kind, MachineType, Properties } from './types.ts';

export type Usage = Record<string, number>;

const GPU_QUOTAS: Record<string, string> = {
  'nvidia-tesla-t4': 'NVIDIA_T4_GPUS',
  'nvidia-tesla-v100': 'NVIDIA_V100_GPUS',
  'nvidia-l4': 'NVIDIA_L4_GPUS',
};

/** It is enforced, but only the Cloud Quotas API shows it. Here all the series that it covers share one limit. */
const UNLISTED = 'CPUS_PER_VM_FAMILY';

const REGIONAL = [
  'CPUS',
  'N2_CPUS',
  'T2A_CPUS',
  'C3_CPUS',
  UNLISTED,
  ...Object.values(GPU_QUOTAS),
  'INSTANCES',
  'IN_USE_ADDRESSES',
  'STATIC_ADDRESSES',
  'DISKS_TOTAL_GB',
  'SSD_TOTAL_GB',
  'HDB_TOTAL_GB',
  'LOCAL_SSD_TOTAL_GB',
];

const COUNTED: Record<string, Kind> = {
  INSTANCE_TEMPLATES: 'instanceTemplates',
  SNAPSHOTS: 'snapshots',
  FIREWALLS: 'firewalls',
  NETWORKS: 'networks',
};

export const METRICS = [...REGIONAL, 'CPUS_ALL_REGIONS', 'GPUS_ALL_REGIONS', ...Object.keys(COUNTED)];

const AMPLE = 1_000_000;

export function usageOfVm(type: MachineType, vm: Properties): Usage {
  const { networkInterfaces = [], guestAccelerators: [gpu] = [], disks = [] } = vm;
  const { cpuQuota } = seriesOf(type);
  const gpuQuota = GPU_QUOTAS[nameOf(gpu?.acceleratorType ?? '')];
  return {
    ...(cpuQuota && { [cpuQuota]: type.guestCpus }),
    ...(gpuQuota && { [gpuQuota]: gpu?.acceleratorCount ?? 0 }),
    CPUS_ALL_REGIONS: type.guestCpus,
    GPUS_ALL_REGIONS: gpu?.acceleratorCount ?? 0,
    LOCAL_SSD_TOTAL_GB: 375 * disks.filter((disk) => disk.type === 'SCRATCH').length,
    INSTANCES: 1,
    IN_USE_ADDRESSES: networkInterfaces.flatMap(({ accessConfigs = [] }) => accessConfigs).length,
  };
}

export function usageOfDisk({ type, sizeGb }: Pick<Disk, 'type' | 'sizeGb'>): Usage {
  const metric = { 'pd-standard': 'DISKS_TOTAL_GB', 'hyperdisk-balanced': 'HDB_TOTAL_GB' }[nameOf(type)];
  return { [metric ?? 'SSD_TOTAL_GB']: Number(sizeGb) };
}

/** What one more resource of this kind adds. */
export function usageOfKind(kind: Kind): Usage {
  return Object.fromEntries(
    Object.entries(COUNTED).map(([metric, counted]) => [metric, Number(counted === kind)]),
  );
}

export function usageOf({ store }: Compute, metric: string, region?: string): number {
  const counted = COUNTED[metric];
  if (counted) return store.all(counted).length;
  const isHere = (scope = '') => !region || !REGIONAL.includes(metric) || regionOf(scope) === region;
  const usages = [
    ...store
      .all('instances')
      .filter(({ zone, status }) => isHere(zone) && status !== 'TERMINATED')
      .map((vm) => usageOfVm(store.need('machineTypes', vm.machineType), vm)),
    ...store
      .all('disks')
      .filter(({ zone }) => isHere(zone))
      .map(usageOfDisk),
    ...store
      .all('addresses')
      .filter((address) => isHere(address.region) && address.addressType === 'EXTERNAL')
      .map((): Usage => ({ STATIC_ADDRESSES: 1 })),
  ];
  return usages.reduce((sum, usage) => sum + (usage[metric] ?? 0), 0);
}

/** A region's quotas, or the project's own. */
export function quotasOf(compute: Compute, region?: string): object[] {
  const listed = METRICS.filter((metric) => metric !== UNLISTED);
  return listed
    .filter((metric) => REGIONAL.includes(metric) === (region !== undefined))
    .map((metric) => ({
      metric,
      limit: compute.settings.quotas.get(metric) ?? AMPLE,
      usage: usageOf(compute, metric, region),
    }));
}

export function checkQuota(compute: Compute, scope: string, ...wanted: Usage[]): void {
  if (compute.seeding) return;
  for (const [metric, limit] of compute.settings.quotas) {
    const more = wanted.reduce((sum, usage) => sum + (usage[metric] ?? 0), 0);
    if (more === 0 || usageOf(compute, metric, regionOf(scope)) + more <= limit) continue;
    const where = REGIONAL.includes(metric) ? `in region ${nameOf(regionOf(scope))}` : 'globally';
    throw new ApiError(
      403,
      'quotaExceeded',
      `Quota '${metric}' exceeded.  Limit: ${limit.toFixed(1)} ${where}.`,
    );
  }
}
