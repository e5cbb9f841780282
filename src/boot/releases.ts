import { memoize } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { readRegistryAccess } from '../release/artifacts/access.ts';
import type { Role } from '../release/artifacts/types.ts';
import { siteRoot } from '../release/location.ts';
import { ReleaseSite } from '../release/site.ts';
import { isPublication } from '../release/version-form.ts';
import type { Reader, Session } from '../session/session.ts';
import { LocalBuild } from './kube-env/local-build.ts';
import { imageFor } from './kube-env/os.ts';
import { KubeEnvRelease } from './kube-env/release.ts';
import { stageBuild } from './kube-env/stage.ts';

/** What `upgrade.sh` adds, for clusters that kube-up made. */
export interface KubeUpOptions {
  /** Keys to set in the masters' kube-env. */
  masterEnv?: Record<string, string>;
  /** The nodes' new OS, such as `gci`. */
  nodeOs?: string;
  /** A Kubernetes checkout, whose own build the masters are to run. */
  localBuild?: string;
}

/** Where the versions of one plan come from: the release site, or a local build. */
export interface Releases extends Omit<KubeUpOptions, 'localBuild'> {
  /** The one that the spec asks for, with a publication such as `release/stable` looked up. */
  version?: string;
  /** The image of `nodeOs`. */
  nodeImage: () => string | undefined;
  localBuild?: LocalBuild;
  /** Uploads the local build. */
  upload?: (session: Session) => Promise<void>;
  kubeEnv: (version: string) => KubeEnvRelease;
  /** For the ways of booting that `-l` and `-o` are not for. */
  refuseKubeUpFlags: (role: Role) => void;
}

export async function openReleases(reader: Reader, options: KubeUpOptions = {}): Promise<Releases> {
  const { env, spec } = reader;
  const site = new ReleaseSite(reader, (await readRegistryAccess(spec.registry, spec.dir, env)).ca);
  const mirrors = { env, downloads: spec.downloads, declared: spec.declared.includes('downloads') };
  const localBuild =
    options.localBuild === undefined ? undefined : await LocalBuild.open(options.localBuild, spec);
  const asked = (localBuild ?? spec).version;
  const version =
    asked && isPublication(asked) ? await site.published(`${siteRoot(mirrors)}/${asked}.txt`) : asked;
  return {
    ...options,
    version,
    nodeImage: () => options.nodeOs && imageFor(options.nodeOs, version ?? ''),
    localBuild,
    upload: localBuild && ((session) => stageBuild(session, localBuild)),
    kubeEnv: memoize((wanted: string) => new KubeEnvRelease(wanted, site, mirrors)),
    refuseKubeUpFlags(role) {
      const flag = localBuild ? '-l' : options.nodeOs && role === 'node' && '-o';
      const remedy = 'Set `image`, `images` or `downloads` in cluster.yaml instead.';
      if (flag) throw failure('bad-flags', `${flag} is only for VMs that the original scripts made.`, remedy);
    },
  };
}
