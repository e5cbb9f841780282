// What each machine series takes, as far as Compute Engine's API does not say. It is from Google's guides
// to the machine families, to disks and to quotas. A field that is left out is not known, and not judged.

export interface Series {
  /** Which of `COMMON_DISKS` it attaches. */
  disks: string[];
  /** From the third generation on, every disk is NVMe and every network interface is gVNIC. */
  isNvmeOnly?: boolean;
  /** Up to so many vCPUs, the numbers of local SSDs that may be added. */
  localSsds?: [mostCpus: number, counts: number[]][];
  /** Whether GPUs are added to it, or come with its machine types. Default: it has none. */
  gpus?: 'attached' | 'built-in';
  isArm?: boolean;
  /** It cannot be given a `minCpuPlatform`. */
  picksCpuPlatform?: boolean;
  /** The quota that its vCPUs count against. None where only its GPUs are counted. */
  cpuMetric?: string;
}

const HYPERDISK = ['hyperdisk-balanced'];
const SSD = ['pd-balanced', 'pd-ssd'];
const PERSISTENT = ['pd-standard', ...SSD];
const COMMON_DISKS = [...PERSISTENT, ...HYPERDISK];

/** A region's quotas do not list this one. */
export const PER_FAMILY = 'CPUS_PER_VM_FAMILY';

const from = (least: number, most = 24) => [1, 2, 4, 8, 16, 24].filter((n) => n >= least && n <= most);

const OLD: Series = { disks: PERSISTENT, localSsds: [], cpuMetric: 'CPUS' };
// Their local SSDs come with the machine type, as in `c3-standard-4-lssd`.
const THIRD: Series = {
  disks: [...SSD, ...HYPERDISK],
  isNvmeOnly: true,
  localSsds: [],
  cpuMetric: PER_FAMILY,
};
const FOURTH: Series = { ...THIRD, disks: HYPERDISK };
const WITH_GPUS = { gpus: 'built-in', localSsds: undefined, cpuMetric: undefined } as const;

// prettier-ignore
const SERIES: Record<string, Series> = {
  f1: OLD,
  g1: OLD,
  e2: { ...OLD, picksCpuPlatform: true },
  n1: { ...OLD, gpus: 'attached', localSsds: [[Infinity, [1, 2, 3, 4, 5, 6, 7, 8, 16, 24]]] },
  n2: { ...OLD, cpuMetric: 'N2_CPUS', localSsds: [[10, from(1)], [20, from(2)], [40, from(4)], [80, from(8)], [128, from(16)]] },
  n2d: { ...OLD, cpuMetric: 'N2D_CPUS', localSsds: [[16, from(1)], [48, from(2)], [80, from(4)], [224, from(8)]] },
  c2: { ...OLD, cpuMetric: 'C2_CPUS', localSsds: [[8, from(1, 8)], [16, from(2, 8)], [30, [4, 8]], [60, [8]]] },
  c2d: { ...OLD, cpuMetric: 'C2D_CPUS', localSsds: [[16, from(1, 8)], [32, from(2, 8)], [56, [4, 8]], [112, [8]]] },
  t2d: { ...OLD, cpuMetric: 'T2D_CPUS' },
  t2a: { ...OLD, cpuMetric: 'T2A_CPUS', isArm: true, isNvmeOnly: true },
  m1: { disks: COMMON_DISKS, cpuMetric: 'M1_CPUS' },
  m2: { disks: COMMON_DISKS, cpuMetric: 'M2_CPUS', localSsds: [] },
  m3: { ...THIRD, cpuMetric: 'M3_CPUS', localSsds: undefined },
  c3: { ...THIRD, cpuMetric: 'C3_CPUS' },
  c3d: THIRD,
  z3: { ...THIRD, localSsds: undefined },
  h3: { ...THIRD, disks: ['pd-balanced', ...HYPERDISK] },
  c4: FOURTH,
  c4d: FOURTH,
  c4a: { ...FOURTH, isArm: true },
  n4: FOURTH,
  n4d: FOURTH,
  n4a: { ...FOURTH, isArm: true },
  m4: FOURTH,
  g2: { ...WITH_GPUS, disks: SSD, localSsds: [[16, [1]], [24, [2]], [32, [1]], [48, [4]], [96, [8]]] },
  a2: { ...WITH_GPUS, disks: PERSISTENT },
  a3: { ...THIRD, ...WITH_GPUS },
  g4: { ...FOURTH, ...WITH_GPUS },
  a4: { ...FOURTH, ...WITH_GPUS },
  a4x: { ...FOURTH, ...WITH_GPUS, isArm: true },
};

/** Such as `n2`, of a machine type or its URL. The first custom types had no prefix. */
export function seriesName(machineType: string): string {
  const name = machineType.replace(/.*\//, '').replace(/-.*/, '');
  return name === 'custom' ? 'n1' : name;
}

/** `undefined` for a series that is newer than this table. */
export function seriesOf(machineType: string): Series | undefined {
  const name = seriesName(machineType);
  return Object.hasOwn(SERIES, name) ? SERIES[name] : undefined;
}

/** For a series that is not known, Google's habit of naming is the best guess. */
export function isArm(machineType: string): boolean {
  const series = seriesOf(machineType);
  return series ? series.isArm === true : /^[a-z]\d+a$/.test(seriesName(machineType));
}

/** Only what is known to fail is refused. */
export function refusesDisk({ disks }: Series, diskType: string): boolean {
  if (COMMON_DISKS.includes(diskType)) return !disks.includes(diskType);
  return diskType.startsWith('pd-') && !disks.some((type) => type.startsWith('pd-'));
}

/** `usual` if the machine type takes it, and otherwise the nearest that it does. */
export function diskTypeFor(machineType: string, usual = 'pd-standard'): string {
  const generation = Number(/^[a-z](\d)/.exec(seriesName(machineType))?.[1] ?? 1);
  const series = seriesOf(machineType) ?? (generation > 3 ? FOURTH : generation > 2 ? THIRD : OLD);
  const choices = [usual, 'pd-balanced', ...HYPERDISK];
  return choices.find((type) => !refusesDisk(series, type)) ?? usual;
}

/** The GPUs that attach to N1: for each number of them, the most vCPUs that the VM may have. */
export const ATTACHED_GPUS: Record<string, Record<number, number>> = {
  'nvidia-tesla-t4': { 1: 48, 2: 48, 4: 96 },
  'nvidia-tesla-p4': { 1: 24, 2: 48, 4: 96 },
  'nvidia-tesla-p100': { 1: 16, 2: 32, 4: 96 },
  'nvidia-tesla-v100': { 1: 12, 2: 24, 4: 48, 8: 96 },
};

/** These come only with a series of their own. */
export const isBuiltInGpu = (type: string) =>
  /^nvidia-(l4|(tesla-)?a100|[hb][12]00|gb[23]00|rtx-pro)/.test(type);
