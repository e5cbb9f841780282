import { createHash } from 'node:crypto';
import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { list } from 'tar';
import { failure, type KuberollError, messageOf } from '../../core/errors.ts';
import { listed } from '../../core/words.ts';
import type { Owner } from '../../gce/ownership.ts';
import { isVersion } from '../../release/version-form.ts';
import { algorithmFor, type Binaries } from './release.ts';
import { checkoutSource, type ScriptSource } from './scripts.ts';

const SERVER = 'kubernetes-server-linux-amd64.tar.gz';
const TARBALLS = {
  SERVER_BINARY: SERVER,
  SALT: 'kubernetes-salt.tar.gz',
  KUBE_MANIFESTS: 'kubernetes-manifests.tar.gz',
};

interface Upload {
  file: string;
  object: string;
}

/** The tarballs that were built in a Kubernetes checkout, and where VMs will find them. */
export class LocalBuild implements Binaries {
  /** The one that the original scripts use, but for its region. */
  readonly bucket: string;
  /** By object. Filled as masters are drafted. */
  readonly uploads = new Map<string, Upload>();

  private constructor(
    private readonly root: string,
    private readonly folder: string,
    readonly version: string | undefined,
    private readonly owner: Owner,
  ) {
    this.bucket = `kubernetes-staging-${createHash('md5').update(owner.project).digest('hex').slice(0, 10)}`;
  }

  static async open(root: string, owner: Owner): Promise<LocalBuild> {
    const releases = existsSync(join(root, 'release'))
      ? readdirSync(join(root, 'release')).sort().reverse()
      : [];
    const places = ['server', '_output/release-tars', ...releases.map((name) => `release/${name}`)];
    const folder = places.map((place) => join(root, place)).find((place) => existsSync(join(place, SERVER)));
    if (folder) return new LocalBuild(root, folder, await versionIn(join(folder, SERVER)), owner);
    throw noBuild(`There is no ${SERVER} in ${listed(places)} of ${root}.`);
  }

  async versionKeys(live: Map<string, string>): Promise<Record<string, string>> {
    const algorithm = this.version
      ? algorithmFor(this.version)
      : live.get('SERVER_BINARY_TAR_HASH')?.length === 128
        ? 'sha512'
        : 'sha1';
    const keys: Record<string, string> = {};
    for (const [prefix, name] of Object.entries(TARBALLS).filter(([key]) => live.get(`${key}_TAR_URL`))) {
      const file = join(this.folder, name);
      if (!existsSync(file)) throw noBuild(`There is no ${file}, which the master boots from.`);
      const hash = await hashOf(file, algorithm);
      // Under its hash, so that no upload replaces what a running VM or its template points to.
      const object = `${this.owner.name}-devel/${hash.slice(0, 16)}/${name}`;
      this.uploads.set(object, { file, object });
      keys[`${prefix}_TAR_URL`] = `https://storage.googleapis.com/${this.bucket}/${object}`;
      keys[`${prefix}_TAR_HASH`] = hash;
    }
    return keys;
  }

  scripts(): ScriptSource {
    return checkoutSource(this.root);
  }
}

function noBuild(message: string): KuberollError {
  return failure(
    'no-build',
    message,
    'Run `make quick-release` in a Kubernetes checkout, and point KUBE_ROOT at it.',
  );
}

async function hashOf(file: string, algorithm: string): Promise<string> {
  const hash = createHash(algorithm);
  for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

/** Older tarballs have it only as the tag of the API server's image, with `_` for `+`. */
async function versionIn(file: string): Promise<string | undefined> {
  let tag = '';
  await list({
    file,
    strict: true,
    filter: (path) => /^(\.\/)?kubernetes\/(version|server\/bin\/kube-apiserver\.docker_tag)$/.test(path),
    onReadEntry: (entry) => void entry.on('data', (chunk) => (tag = chunk.toString())),
  }).catch((error: unknown) => {
    throw noBuild(`${file} is not a tarball: ${messageOf(error)}.`);
  });
  const version = tag.trim().replace('_', '+');
  return isVersion(version) ? version : undefined;
}
