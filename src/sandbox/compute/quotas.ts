import { ApiError } from '../google/errors.ts';
import { nameOf, regionOf } from './links.ts';
import type { Compute } from './state.ts';
import type { Disk, Kind, MachineType, NetworkInterface } from './types.ts';

export type Usage = Record<string, number>;

const REGIONAL = [
  'CPUS',
  'N2_CPUS',
  'T2A_CPUS',
  'INSTANCES',
  'IN_USE_ADDRESSES',
  'STATIC_ADDRESSES',
  'DISKS_TOTAL_GB',
  'SSD_TOTAL_GB',
];

const COUNTED: Record<string, Kind> = {
  INSTANCE_TEMPLATES: 'instanceTemplates',
  SNAPSHOTS: 'snapshots',
  FIREWALLS: 'firewalls',
  NETWORKS: 'networks',
};

export const METRICS = [...REGIONAL, 'CPUS_ALL_REGIONS', ...Object.keys(COUNTED)];

const AMPLE = 1_000_000;

export function usageOfVm(type: MachineType, interfaces: NetworkInterface[]): Usage {
  // N1 and E2 share the plain quota; each later series has its own.
  const series = /^(n2|t2a)-/.exec(type.name)?.[1]?.toUpperCase();
  return {
    [series ? `${series}_CPUS` : 'CPUS']: type.guestCpus,
    CPUS_ALL_REGIONS: type.guestCpus,
    INSTANCES: 1,
    IN_USE_ADDRESSES: interfaces.flatMap(({ accessConfigs = [] }) => accessConfigs).length,
  };
}

export function usageOfDisk({ type, sizeGb }: Pick<Disk, 'type' | 'sizeGb'>): Usage {
  return { [nameOf(type) === 'pd-standard' ? 'DISKS_TOTAL_GB' : 'SSD_TOTAL_GB']: Number(sizeGb) };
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
      .map((vm) => usageOfVm(store.need('machineTypes', vm.machineType), vm.networkInterfaces)),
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
  return METRICS.filter((metric) => REGIONAL.includes(metric) === (region !== undefined)).map((metric) => ({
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
