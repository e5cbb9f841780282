import { failure } from '../core/errors.ts';
import type { Compute } from '../gce/compute.ts';
import { inGlobal, locate, nameOf, pathOf } from '../gce/paths.ts';
import type { Image } from '../gce/types.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';

const isFamily = (path: string) => path.includes('/images/family/');

/** The path of `NAME`, `PROJECT/NAME`, `[PROJECT/]family/FAMILY`, or an image's URL. */
export function imagePath(image: string, defaultProject: string): string {
  if (/(^|\/)projects\//.test(image)) return pathOf(image);
  const [, project = defaultProject, name = ''] =
    /^(?:(?!family\/)([^/]+)\/)?(.*)$/.exec(image.replace(/^global\/images\//, '')) ?? [];
  return inGlobal(project, 'images', name);
}

/** The image itself, or a family's newest. */
export async function findImage(compute: Compute, path: string): Promise<Image> {
  const image = await compute.find<Image>(path);
  if (image && !['OBSOLETE', 'DELETED'].includes(image.deprecated?.state ?? '')) return image;
  throw failure(
    'image',
    `No VM can be made from ${path}: it is ${image ? 'obsolete' : 'not there'}.`,
    'Set `image` in cluster.yaml to one that exists, or pass --refresh-image if its family has a newer one.',
  );
}

/** Why this machine type cannot boot the image, if it cannot. */
export function mismatch({ name, architecture }: Image, machineType: string): string | undefined {
  const isOther = architecture && (architecture === 'ARM64') !== (architectureOf(machineType) === 'arm64');
  return isOther ? `Image ${name} is for ${architecture}, which ${nameOf(machineType)} is not.` : undefined;
}

export interface ImageChoice {
  /** The running template's. */
  live: string;
  /** The user's. */
  wanted?: string;
  refresh?: boolean;
}

/** The path to boot from. A family that the running image already belongs to moves only on `refresh`. */
export async function chooseImage(compute: Compute, project: string, choice: ImageChoice): Promise<string> {
  const live = imagePath(choice.live, project);
  const wanted = choice.wanted && imagePath(choice.wanted, locate(live).project);
  if (wanted && !isFamily(wanted)) return wanted;
  if (!wanted && !choice.refresh) return live;

  const family = isFamily(live) ? live : await familyOf(compute, live);
  if (!choice.refresh && family === wanted) return live;
  const next = wanted || family;
  if (next) return pathOf((await findImage(compute, next)).selfLink);
  throw failure(
    'image',
    `${live} belongs to no image family, so there is nothing to refresh it from.`,
    'Set `image` in cluster.yaml to PROJECT/family/FAMILY.',
  );
}

async function familyOf(compute: Compute, path: string): Promise<string | undefined> {
  const family = (await compute.find<Image>(path))?.family;
  return family && inGlobal(locate(path).project, 'images/family', family);
}
