import { resolve } from 'node:path';
import type { Boot, BootChange, LiveMetadata } from './change.ts';
import { LocalBuild } from './kube-env/local-build.ts';
import { distroNamed } from './kube-env/os.ts';
import { KubeEnvRelease } from './kube-env/release.ts';
import { upgradeKubeEnv } from './kube-env/upgrade.ts';
import { artifactsFor, upgradeKubeadm } from './kubeadm/upgrade.ts';
import { type BootRecord, readBootRecord } from './kubeadm/record.ts';
import { standInChecksums } from './kubeadm/stand-ins.ts';
import { memoize } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { errorsIn } from '../core/findings.ts';
import type { MetadataValue } from '../metadata/value.ts';
import { readRegistryAccess } from '../release/artifacts/access.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';
import { type Mirrors, siteRoot } from '../release/location.ts';
import { ReleaseSite } from '../release/site.ts';
import { isPublication } from '../release/version-form.ts';
import { checkArtifacts, readPinnedChecksums } from './kubeadm/mirror.ts';
import type { PlanOptions } from '../commands/upgrade-options.ts';
import type { Subject } from '../machine/user-metadata.ts';
import type { Session } from '../session/session.ts';

export interface BootWish {
  subject: Subject;
  live: LiveMetadata;
  given: MetadataValue[];
  machineType: string;
  /** Absent when the version is to stay. */
  version?: string;
}

/** The three ways to boot, over one release site. */
export class Boots {
  readonly #mirrors: Mirrors;
  readonly #release = memoize((version: string) => new KubeEnvRelease(version, this.site, this.#mirrors));

  private constructor(
    private readonly session: Session,
    private readonly site: ReleaseSite,
    private readonly nodeOs?: string,
    readonly localBuild?: LocalBuild,
  ) {
    const { env, spec } = session;
    this.#mirrors = { env, downloads: spec.downloads, declared: spec.declared.includes('downloads') };
  }

  static async open(session: Session, { nodeOs, localBuild }: PlanOptions['kubeUp'] = {}): Promise<Boots> {
    const { ca } = await readRegistryAccess(session.spec.registry, session.spec.dir, session.env);
    const build = localBuild === undefined ? undefined : await LocalBuild.open(localBuild, session.spec);
    return new Boots(session, new ReleaseSite(session, ca), nodeOs, build);
  }

  /** The same, under another spec. */
  in(session: Session): Boots {
    return new Boots(session, this.site, this.nodeOs, this.localBuild);
  }

  /** The version that the spec asks for, with a publication such as `release/stable` looked up. */
  async wantedVersion(): Promise<string | undefined> {
    const { version } = this.localBuild ?? this.session.spec;
    return version && isPublication(version)
      ? this.site.published(`${siteRoot(this.#mirrors)}/${version}.txt`)
      : version;
  }

  bundledEtcd(version: string, kubeEnv: Map<string, string>): Promise<string | undefined> {
    return this.localBuild ? Promise.resolve(undefined) : this.#release(version).etcd(kubeEnv);
  }

  async change(boot: Boot, wish: BootWish): Promise<BootChange> {
    const flag = this.localBuild ? '-l' : this.nodeOs && wish.subject.pool && '-o';
    if (flag && boot !== 'kube-env') {
      throw failure(
        'bad-flags',
        `${flag} is only for VMs that the original scripts made.`,
        'Set `image`, `images` or `downloads` in cluster.yaml instead.',
      );
    }
    if (boot === 'custom') return { values: wish.given };
    const record = readBootRecord(Object.fromEntries(wish.live));
    return record ? this.#kubeadm(wish, record) : this.#kubeEnv(wish);
  }

  async #kubeadm({ live, given, version, machineType }: BootWish, record: BootRecord): Promise<BootChange> {
    const { session } = this;
    const target = { version: version ?? record.version, architecture: architectureOf(machineType) };
    const upgrade = { config: session.spec, live, record, given, ...target };
    const artifacts = artifactsFor(upgrade);
    const findings = await checkArtifacts(session, artifacts, record);
    // A plan that will be refused goes on with stand-ins, so that its other findings are reported too.
    const isRefused = errorsIn(findings).length > 0 && !session.spec.upgrade.waive.includes('artifacts');
    const checksums = isRefused
      ? standInChecksums(artifacts)
      : await readPinnedChecksums(session, artifacts, record);
    return { ...upgradeKubeadm(upgrade, checksums), findings };
  }

  #kubeEnv({ subject, live, given, version }: BootWish): Promise<BootChange> {
    const { spec, env, cwd } = this.session;
    return upgradeKubeEnv({
      role: subject.role,
      live,
      given,
      settings: (subject.pool ?? spec.masters).kubeEnv,
      release: this.localBuild ?? (version === undefined ? undefined : this.#release(version)),
      distro: subject.pool && this.nodeOs ? distroNamed(this.nodeOs) : undefined,
      kubeRoot: env.KUBE_ROOT && resolve(cwd, env.KUBE_ROOT),
      // A variable left in the shell must not move a cluster that has its own registry keys.
      registry: spec.declared.includes('registry') ? spec.registry?.host : undefined,
    });
  }
}
