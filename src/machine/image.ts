import { bootOf } from '../boot/boot.ts';
import type { Boot } from '../boot/types.ts';
import { failure, unless } from '../core/errors.ts';
import { inGlobal, inZone, locate, nameOf, pathOf } from '../gce/paths.ts';
import { isArm, seriesOf } from '../gce/series.ts';
import {
  attachedBootDisk,
  bootDiskOf,
  type Image,
  type InstanceProperties,
  type MachineType,
} from '../gce/types.ts';
import type { Reader } from '../session/session.ts';
import { withSettings } from './settings.ts';

const isFamily = (path: string) => path.includes('/images/family/');

/** The path of `NAME`, `PROJECT/NAME`, `[PROJECT/]family/FAMILY`, or an image's URL. */
export function imagePath(image: string, defaultProject: string): string {
  if (/(^|\/)projects\//.test(image)) return pathOf(image);
  const [, project = defaultProject, name = ''] =
    /^(?:(?!family\/)([^/]+)\/)?(.*)$/.exec(image.replace(/^global\/images\//, '')) ?? [];
  return inGlobal(project, 'images', name);
}

export const IMAGE_REMEDY =
  'Set `image` in cluster.yaml to one that exists and suits the machine type and the disk. An upgrade can also take the newest of its family, with --refresh-image.';

const isUsable = (image?: Image): image is Image =>
  image !== undefined && !['OBSOLETE', 'DELETED'].includes(image.deprecated?.state ?? '');

/** Why a VM with these properties could not boot, if it could not. Nothing is said of an image that we may not read. */
export async function objectionToImage(
  reader: Reader,
  vm: InstanceProperties,
  boot: Pick<Boot, 'objectionToImage'> = bootOf(vm),
): Promise<string | undefined> {
  const { compute, spec } = reader;
  const source = bootDiskOf(vm)?.sourceImage;
  // A template may boot from a snapshot. A VM's body is rebuilt from its disk, which must name an image.
  if (!source)
    return 'name' in vm ? `The boot disk of ${String(vm.name)} was not made from an image.` : undefined;
  const path = imagePath(source, spec.project);
  const found = await unless(
    ['forbidden'],
    compute.find<Image>(path).then((image) => ({ image })),
  );
  if (!found) return undefined;
  const { image } = found;
  if (!isUsable(image))
    return `No VM can be made from ${path}: it is ${found.image ? 'obsolete' : 'not there'}.`;
  const { name, architecture } = image;
  const isOther = architecture && (architecture === 'ARM64') !== (await runsOnArm(reader, vm.machineType));
  return isOther
    ? `Image ${name} is for ${architecture}, which ${nameOf(vm.machineType)} is not.`
    : (tooSmallDisk(image, vm) ?? lackingFeature(image, vm) ?? boot.objectionToImage?.(image));
}

async function runsOnArm({ compute, spec }: Reader, machineType: string): Promise<boolean> {
  if (seriesOf(machineType)) return isArm(machineType);
  const path = inZone(spec.project, spec.zone, 'machineTypes', nameOf(machineType));
  const { architecture } = (await unless(['rejected'], compute.find<MachineType>(path))) ?? {};
  return architecture ? architecture === 'ARM64' : isArm(machineType);
}

function tooSmallDisk({ name, diskSizeGb: least }: Image, vm: InstanceProperties): string | undefined {
  // With no size, or 0, the disk takes the image's.
  const size = Number(bootDiskOf(vm)?.diskSizeGb);
  if (size > 0 && size < Number(least))
    return `Image ${name} needs a boot disk of at least ${least} GB, and \`diskSizeGb\` is ${size}.`;
  return undefined;
}

/** An image says what its operating system supports, and Compute Engine holds a VM to that. */
function lackingFeature({ name, guestOsFeatures = [] }: Image, vm: InstanceProperties): string | undefined {
  const { shieldedInstanceConfig = {}, networkInterfaces = [], machineType } = vm;
  const features = [...guestOsFeatures, ...(attachedBootDisk(vm)?.guestOsFeatures ?? [])];
  const lacks = (feature: string) => !features.some(({ type }) => type === feature);
  if (Object.values(shieldedInstanceConfig).includes(true) && lacks('UEFI_COMPATIBLE'))
    return `Image ${name} is not UEFI-compatible, which Secure Boot and the other Shielded VM options need.`;
  const hasGvnic =
    seriesOf(machineType)?.isNvmeOnly ?? networkInterfaces.some(({ nicType }) => nicType === 'GVNIC');
  if (hasGvnic && lacks('GVNIC'))
    return `Image ${name} has no gVNIC driver, which the VM's network interface needs.`;
  return undefined;
}

/** A family's newest image, where the path names one that exists.  */
export async function resolveFamily({ compute }: Reader, path: string): Promise<string> {
  return isFamily(path) ? ((await compute.find<Image>(path))?.selfLink ?? path) : path;
}

/** Proves that the image can boot this machine, and pins a family, which could move in mid-roll. */
export async function withPinnedImage(
  reader: Reader,
  properties: InstanceProperties,
): Promise<InstanceProperties> {
  const path = imagePath(bootDiskOf(properties)?.sourceImage ?? '', reader.spec.project);
  const pinned = isFamily(path)
    ? withSettings(properties, { image: await resolveFamily(reader, path) })
    : properties;
  const objection = await objectionToImage(reader, pinned);
  if (objection) throw failure('image', objection, IMAGE_REMEDY);
  return pinned;
}

/** The image to move to, if any. A family that the running image already belongs to moves only on `refresh`. */
export async function changedImage(
  reader: Reader,
  vm: InstanceProperties,
  given?: string,
  refresh = false,
): Promise<string | undefined> {
  if (!given && !refresh) return undefined;
  const source = bootDiskOf(vm)?.sourceImage;
  if (!source)
    throw failure(
      'image',
      'The running template does not boot from an image, so its image cannot be changed.',
    );
  const live = imagePath(source, reader.spec.project);
  const wanted = given && imagePath(given, locate(live).project);
  const family = wanted && !isFamily(wanted) ? undefined : await familyOf(reader, live);
  if (!refresh && family === wanted) return undefined;
  const next = wanted || family;
  if (!next) {
    const remedy = 'Set `image` in cluster.yaml to PROJECT/family/FAMILY.';
    throw failure(
      'image',
      `${live} belongs to no image family, so there is nothing to refresh it from.`,
      remedy,
    );
  }
  const path = pathOf(await resolveFamily(reader, next));
  return path === live ? undefined : path;
}

async function familyOf({ compute }: Reader, path: string): Promise<string | undefined> {
  if (isFamily(path)) return path;
  const family = (await compute.find<Image>(path))?.family;
  return family && inGlobal(locate(path).project, 'images/family', family);
}
