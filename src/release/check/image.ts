import { listed } from '../../core/words.ts';
import type { Image } from '../artifacts/types.ts';
import type { Prober } from './prober.ts';
import { type Login, Repository } from './repository.ts';
import { fault } from './verdict.ts';

interface Platform {
  os?: string;
  architecture?: string;
}

interface Manifest {
  /** Of an index. */
  manifests?: { digest: string; platform?: Platform }[];
  config?: { digest: string };
}

export const hostOf = (image: string) => image.replace(/\/.*/, '');

/** Fails unless the image can be pulled for each of its architectures. */
export async function probeImage(prober: Prober, image: Image, login: Login): Promise<void> {
  const [, name = '', tag, digest] = /^[^/]+\/([^:@]+)(?::([^@]+))?(?:@(.+))?$/.exec(image.destination) ?? [];
  const repository = new Repository(prober, hostOf(image.destination), name, login);
  const { manifests, config } = await repository.read<Manifest>('manifests', digest ?? tag ?? 'latest');
  if (!manifests && !config) throw fault('invalid', 'its manifest is of a kind that containerd cannot pull');
  const variants = manifests ?? [
    { digest: undefined, platform: await repository.read<Platform>('blobs', config?.digest ?? '') },
  ];

  for (const wanted of image.architectures) {
    const variant = variants.find(({ platform }) => platformName(platform) === `linux/${wanted}`);
    if (!variant) {
      const offered = listed(variants.map(({ platform }) => platformName(platform))) || 'no platform';
      throw fault('invalid', `it is there for ${offered}, but not for linux/${wanted}`);
    }
    // An index can be copied without the images that it lists.
    if (variant.digest) await repository.read('manifests', variant.digest);
  }
}

function platformName({ os = 'linux', architecture = 'unknown' }: Platform = {}): string {
  return `${os}/${architecture}`;
}
