import { unique } from '../../core/collections.ts';
import { ROOT } from './links.ts';
import { CPU_PLATFORMS, MACHINE_TYPES } from './series.ts';
import { notFound, type Store } from './store.ts';
import type { Image } from './types.ts';

// What Google provides in every project: places, machine types, disk types, GPUs and public images.

const ZONES: Record<string, string> = {
  'us-central1': 'abcf',
  'us-east1': 'bcd',
  'europe-west1': 'bcd',
  'europe-west4': 'abc',
  'asia-east1': 'abc',
  'australia-southeast1': 'abc',
};

const DISK_TYPES = ['pd-standard', 'pd-balanced', 'pd-ssd', 'hyperdisk-balanced', 'local-ssd'];

/** The most of each that one VM takes. Only zones that end in `-a` or `-b` have GPUs. */
const GPUS = { 'nvidia-tesla-t4': 4, 'nvidia-tesla-v100': 8, 'nvidia-l4': 8 };

/** An image from before these existed supports none. */
const FEATURES = ['VIRTIO_SCSI_MULTIQUEUE', 'UEFI_COMPATIBLE', 'GVNIC'];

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

export const isImageProject = (store: Store, name: string) =>
  store.all('images', `${ROOT}projects/${name}/global`).length > 0;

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
  const zone = store.add('zones', store.home, {
    name,
    region,
    status: 'UP',
    availableCpuPlatforms: CPU_PLATFORMS,
  }).selfLink;
  const hasGpus = /-[ab]$/.test(name);
  for (const type of MACHINE_TYPES) {
    // Unlike other resources, a machine type gives its zone by name.
    if (hasGpus || !type.accelerators) store.add('machineTypes', zone, type).zone = name;
  }
  for (const [type, most] of hasGpus ? Object.entries(GPUS) : [])
    store.add('acceleratorTypes', zone, { name: type, maximumCardsPerInstance: most });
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
    guestOsFeatures: project === 'google-containers' ? undefined : FEATURES.map((type) => ({ type })),
    licenses: [`${ROOT}projects/${project}/global/licenses/${family ?? name}`],
    licenseCodes: ['1000000000000000001'],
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
