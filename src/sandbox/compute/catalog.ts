import { unique } from '../../core/collections.ts';
import { ROOT } from './links.ts';
import { notFound, type Store } from './store.ts';
import type { Image } from './types.ts';

// What Google provides in every project: places, machine types, disk types and public images.

const ZONES: Record<string, string> = {
  'us-central1': 'abcf',
  'us-east1': 'bcd',
  'europe-west1': 'bcd',
  'europe-west4': 'abc',
  'asia-east1': 'abc',
  'australia-southeast1': 'abc',
};

/** GB of memory for each CPU, and the CPU counts on offer. */
const SERIES: Record<string, [number, number[]]> = {
  'n1-standard': [3.75, [1, 2, 4, 8, 16, 32]],
  'e2-standard': [4, [2, 4, 8, 16, 32]],
  'e2-highmem': [8, [2, 4, 8, 16]],
  'n2-standard': [4, [2, 4, 8, 16, 32, 64]],
  't2a-standard': [4, [1, 2, 4, 8]],
};
const SHARED_CORE = { 'e2-micro': 1024, 'e2-small': 2048, 'e2-medium': 4096 };

const DISK_TYPES = ['pd-standard', 'pd-balanced', 'pd-ssd', 'local-ssd'];

/** Project, family, and its images from oldest to newest. */
const IMAGES: [string, string | undefined, ...string[]][] = [
  ['google-containers', 'container-vm', 'container-vm-v20161025', 'container-vm-v20161208'],
  ['google-containers', undefined, 'gci-beta-55-8872-47-0', 'gci-dev-56-8977-0-0'],
  ['cos-cloud', 'cos-121-lts', 'cos-121-18867-90-38', 'cos-121-18867-199-28'],
  ['debian-cloud', 'debian-12', 'debian-12-bookworm-v20250812', 'debian-12-bookworm-v20251111'],
  ['debian-cloud', 'debian-12-arm64', 'debian-12-bookworm-arm64-v20251111'],
  ['debian-cloud', 'debian-13', 'debian-13-trixie-v20251111'],
  ['debian-cloud', 'debian-13-arm64', 'debian-13-trixie-arm64-v20251111'],
  ['ubuntu-os-cloud', 'ubuntu-2204-lts', 'ubuntu-2204-jammy-v20251111'],
  ['ubuntu-os-cloud', 'ubuntu-2204-lts-arm64', 'ubuntu-2204-jammy-arm64-v20251111'],
  ['ubuntu-os-cloud', 'ubuntu-2404-lts-amd64', 'ubuntu-2404-noble-amd64-v20251111'],
  ['ubuntu-os-cloud', 'ubuntu-2404-lts-arm64', 'ubuntu-2404-noble-arm64-v20251111'],
];

export const isImageProject = (name: string) => IMAGES.some(([project]) => project === name);

/** `wanted` are zones that must exist, whether or not they are in the list above. */
export function addCatalog(store: Store, wanted: string[]): void {
  const regionName = (zone: string) => zone.replace(/-[^-]+$/, '');
  for (const name of new Set([...Object.keys(ZONES), ...wanted.map(regionName)])) {
    const usual = (ZONES[name] ?? 'abc').split('').map((letter) => `${name}-${letter}`);
    const zones = unique([...usual, ...wanted.filter((zone) => regionName(zone) === name)]);
    const region = store.add('regions', store.home, {
      name,
      status: 'UP',
      zones: zones.map((zone) => store.zone(zone)),
    });
    for (const zone of zones) addZone(store, zone, region.selfLink);
  }
  for (const [project, family, ...names] of IMAGES) {
    for (const name of names) publishImage(store, { project, family, name });
  }
}

function addZone(store: Store, name: string, region: string): void {
  const zone = store.add('zones', store.home, { name, region, status: 'UP' }).selfLink;
  const addType = (type: string, guestCpus: number, memoryMb: number) => {
    const architecture = type.startsWith('t2a') ? 'ARM64' : 'X86_64';
    // Unlike other resources, a machine type gives its zone by name.
    store.add('machineTypes', zone, { name: type, guestCpus, memoryMb, architecture }).zone = name;
  };
  for (const [series, [memoryGb, sizes]] of Object.entries(SERIES)) {
    for (const cpus of sizes) addType(`${series}-${cpus}`, cpus, cpus * memoryGb * 1024);
  }
  for (const [type, memoryMb] of Object.entries(SHARED_CORE)) addType(type, 2, memoryMb);
  for (const type of DISK_TYPES) store.add('diskTypes', zone, { name: type });
}

/** The image becomes the newest of its family. */
export function publishImage(store: Store, image: { project: string; family?: string; name: string }): Image {
  const { project, family, name } = image;
  const architecture = name.includes('arm64') ? 'ARM64' : 'X86_64';
  return store.add('images', `${ROOT}projects/${project}/global`, {
    name,
    family,
    architecture,
    status: 'READY',
    diskSizeGb: '10',
  });
}

/** By its own link, or by its family's: `…/global/images/family/NAME`. */
export function findImage(store: Store, link: string): Image {
  const [scope, family] = link.split('/images/family/');
  if (family === undefined) return store.need('images', link);
  const isCurrent = (image: Image) =>
    image.family === family && (image.deprecated?.state ?? 'ACTIVE') === 'ACTIVE';
  const newest = store.all('images', scope).findLast(isCurrent);
  if (!newest) throw notFound(link);
  return newest;
}
