import { memoize } from '../../core/collections.ts';
import { unless } from '../../core/errors.ts';
import { publicPart } from '../../core/secrets.ts';
import { type Mirrors, releaseFolders } from '../../release/location.ts';
import type { Algorithm, ReleaseSite } from '../../release/site.ts';
import { minorOf } from '../../release/version.ts';
import type { ScriptSource } from './scripts.ts';

const SCRIPTS = /^(\.\/)?kubernetes\/cluster\/gce\/.*\.(sh|yaml)$/;

/** Where a kube-env VM's binaries and boot scripts come from. */
export interface Binaries {
  versionKeys(live: Map<string, string>): Promise<Record<string, string>>;
  scripts(live: Map<string, string>): ScriptSource;
}

/** Boot scripts before 1.19 check SHA-1 only. */
export const algorithmFor = (version: string): Algorithm => (minorOf(version) < 19 ? 'sha1' : 'sha512');

/** One release, as a kube-env cluster uses it. Each file is asked for once, however many templates need it. */
export class KubeEnvRelease implements Binaries {
  readonly #algorithm: Algorithm;
  /** What is beside its files. 1.18 no longer publishes the SHA-1 that its scripts check. */
  readonly #published: Algorithm;

  readonly #checksum = memoize(async (url: string) => {
    if (this.#published !== this.#algorithm) return this.site.verifiedSha1(url);
    const [checksum] = await Promise.all([
      this.site.checksum(url, this.#algorithm),
      this.site.assertExists(url),
    ]);
    return checksum;
  });
  readonly #anyChecksum = memoize((url: string) => this.site.checksumOrHash(url, this.#algorithm));
  readonly #scripts = memoize((url: string) => this.site.extract(url, this.#published, SCRIPTS));

  constructor(
    readonly version: string,
    private readonly site: ReleaseSite,
    private readonly mirrors: Mirrors,
  ) {
    this.#algorithm = algorithmFor(version);
    this.#published = minorOf(version) < 18 ? 'sha1' : 'sha512';
  }

  /** New values for the keys of a live kube-env that carry the version. Every file is proven to exist. */
  async versionKeys(live: Map<string, string>): Promise<Record<string, string>> {
    const keys: Record<string, string> = {};
    const folders = this.#folders(live);
    const add = async (prefix: string, file: string, checksum: (url: string) => Promise<string>) => {
      const urls = folders.map((folder) => `${folder}/${file}`);
      keys[`${prefix}_TAR_URL`] = urls.join(',');
      keys[`${prefix}_TAR_HASH`] = await checksum(urls[0] ?? '');
    };
    const server = /kubernetes-server-linux-\w+\.tar\.gz/.exec(live.get('SERVER_BINARY_TAR_URL') ?? '')?.[0];
    await add('SERVER_BINARY', server ?? 'kubernetes-server-linux-amd64.tar.gz', this.#checksum);
    // Salt left the releases in 1.10.
    if (live.get('SALT_TAR_URL') && minorOf(this.version) < 10)
      await add('SALT', 'kubernetes-salt.tar.gz', this.#checksum);
    if (live.get('KUBE_MANIFESTS_TAR_URL'))
      await add('KUBE_MANIFESTS', 'kubernetes-manifests.tar.gz', this.#anyChecksum);
    if (live.get('KUBE_IMAGE_TAG')) keys.KUBE_IMAGE_TAG = this.version.replace('+', '-');
    return keys;
  }

  /** The release's own boot scripts, downloaded when the first is read. */
  scripts(live: Map<string, string>): ScriptSource {
    const url = `${this.#folders(live)[0]}/kubernetes.tar.gz`;
    const read = async (file: string) => {
      const files = await this.#scripts(url);
      return files.get(`kubernetes/cluster/gce/${file}`) ?? files.get(`./kubernetes/cluster/gce/${file}`);
    };
    return { name: `${publicPart(url)}:cluster/gce`, read };
  }

  /** The etcd that its masters run unless kube-env pins another, where its manifests tell. */
  async etcd(live: Map<string, string>): Promise<string | undefined> {
    const url = `${this.#folders(live)[0]}/kubernetes-manifests.tar.gz`;
    const files = await unless(['no-release'], this.site.extract(url, this.#published, /\/etcd\.manifest$/));
    const manifest = [...(files?.values() ?? [])].join('');
    return /'etcd_version', *'([\d.]+)'/.exec(manifest)?.[1];
  }

  #folders(live: Map<string, string>): string[] {
    return releaseFolders(this.version, this.mirrors, live.get('SERVER_BINARY_TAR_URL'));
  }
}
