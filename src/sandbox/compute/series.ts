import type { MachineType } from './types.ts';

// The machine series on offer, from Google's guide to each family.

interface Series {
  /** GB of memory for each vCPU, and the vCPU counts on offer. */
  shapes: Record<string, [memoryGb: number, cpus: number[]]>;
  platform: string;
  diskTypes: string[];
  /** Its disks are NVMe and its network is gVNIC, with no other choice. */
  isNvme?: boolean;
  /** The numbers of local SSDs that a VM of so many vCPUs may be given. */
  localSsds?: (cpus: number) => number[];
  cpuQuota?: string;
}

const PD = ['pd-standard', 'pd-balanced', 'pd-ssd'];

const SERIES: Record<string, Series> = {
  n1: {
    shapes: { standard: [3.75, [1, 2, 4, 8, 16, 32]] },
    platform: 'Intel Haswell',
    diskTypes: PD,
    localSsds: () => [1, 2, 3, 4, 5, 6, 7, 8, 16, 24],
    cpuQuota: 'CPUS',
  },
  e2: {
    shapes: { standard: [4, [2, 4, 8, 16, 32]], highmem: [8, [2, 4, 8, 16]] },
    platform: 'Intel Broadwell',
    diskTypes: PD,
    cpuQuota: 'CPUS',
  },
  n2: {
    shapes: { standard: [4, [2, 4, 8, 16, 32, 64]] },
    platform: 'Intel Cascade Lake',
    diskTypes: PD,
    localSsds: (cpus) => [1, 2, 4, 8, 16, 24].filter((count) => count * 10 >= cpus),
    cpuQuota: 'N2_CPUS',
  },
  t2a: {
    shapes: { standard: [4, [1, 2, 4, 8]] },
    platform: 'Ampere Altra',
    diskTypes: PD,
    isNvme: true,
    cpuQuota: 'T2A_CPUS',
  },
  c3: {
    shapes: { standard: [4, [4, 8, 22]] },
    platform: 'Intel Sapphire Rapids',
    diskTypes: ['pd-balanced', 'pd-ssd', 'hyperdisk-balanced'],
    isNvme: true,
    cpuQuota: 'C3_CPUS',
  },
  c4: {
    shapes: { standard: [3.75, [2, 4, 8, 16]] },
    platform: 'Intel Emerald Rapids',
    diskTypes: ['hyperdisk-balanced'],
    isNvme: true,
    cpuQuota: 'CPUS_PER_VM_FAMILY',
  },
  n4: {
    shapes: { standard: [4, [2, 4, 8, 16]] },
    platform: 'Intel Emerald Rapids',
    diskTypes: ['hyperdisk-balanced'],
    isNvme: true,
    cpuQuota: 'CPUS_PER_VM_FAMILY',
  },
  // Only its GPUs count against a regional quota.
  g2: {
    shapes: { standard: [4, [4, 8, 24]] },
    platform: 'Intel Cascade Lake',
    diskTypes: ['pd-balanced', 'pd-ssd'],
    localSsds: (cpus) => [cpus === 24 ? 2 : 1],
  },
};

type Offer = Pick<MachineType, 'name' | 'guestCpus' | 'memoryMb' | 'architecture'> & Partial<MachineType>;

function offer(name: string, guestCpus: number, memoryGb: number): Offer {
  const gpus = { guestAcceleratorType: 'nvidia-l4', guestAcceleratorCount: guestCpus === 24 ? 2 : 1 };
  return {
    name,
    guestCpus,
    memoryMb: memoryGb * 1024,
    architecture: name.startsWith('t2a-') ? 'ARM64' : 'X86_64',
    ...(name.startsWith('g2-') && { accelerators: [gpus] }),
    ...(name.endsWith('-lssd') && { bundledLocalSsds: { partitionCount: 1, defaultInterface: 'NVME' } }),
  };
}

export const MACHINE_TYPES: Offer[] = [
  ...Object.entries(SERIES).flatMap(([series, { shapes }]) =>
    Object.entries(shapes).flatMap(([shape, [memoryGb, sizes]]) =>
      sizes.map((cpus) => offer(`${series}-${shape}-${cpus}`, cpus, cpus * memoryGb)),
    ),
  ),
  offer('e2-micro', 2, 1),
  offer('e2-small', 2, 2),
  offer('e2-medium', 2, 4),
  offer('c3-standard-4-lssd', 4, 16),
];

/** What a series runs on by default, and the later platforms that N1 and N2 can be asked for. */
export const CPU_PLATFORMS = [
  ...new Set([...Object.values(SERIES).map(({ platform }) => platform), 'Intel Skylake', 'Intel Ice Lake']),
];

export const seriesOf = ({ name }: MachineType) => SERIES[name.replace(/-.*/, '')] as Series;
