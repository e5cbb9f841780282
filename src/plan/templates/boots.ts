import { resolve } from 'node:path';
import type { Boot, BootChange, LiveMetadata } from '../../boot/change.ts';
import { KubeEnvRelease } from '../../boot/kube-env/release.ts';
import { upgradeKubeEnv } from '../../boot/kube-env/upgrade.ts';
import { type BootRecord, readBootRecord } from '../../boot/kubeadm/record.ts';
import { standInChecksums } from '../../boot/kubeadm/stand-ins.ts';
import { artifactsFor, upgradeKubeadm } from '../../boot/kubeadm-upgrade.ts';
import { memoize } from '../../core/collections.ts';
import { errorsIn } from '../../core/findings.ts';
import type { MetadataValue } from '../../metadata/value.ts';
import { readRegistryAccess } from '../../release/artifacts/access.ts';
import { architectureOf } from '../../release/artifacts/resolve.ts';
import { type Mirrors, siteRoot } from '../../release/location.ts';
import { ReleaseSite } from '../../release/site.ts';
import { isPublication } from '../../release/version-form.ts';
import { checkArtifacts, readPinnedChecksums } from '../mirror.ts';
import type { Subject } from '../read.ts';
import type { Session } from '../session.ts';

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
  ) {
    const { env, spec } = session;
    this.#mirrors = { env, downloads: spec.downloads, declared: spec.declared.includes('downloads') };
  }

  static async open(session: Session): Promise<Boots> {
    const { ca } = await readRegistryAccess(session.spec.registry, session.spec.dir, session.env);
    return new Boots(session, new ReleaseSite(session, ca));
  }

  /** The version that the spec asks for, with a publication such as `release/stable` looked up. */
  async wantedVersion(): Promise<string | undefined> {
    const { version } = this.session.spec;
    return version && isPublication(version)
      ? this.site.published(`${siteRoot(this.#mirrors)}/${version}.txt`)
      : version;
  }

  async change(boot: Boot, wish: BootWish): Promise<BootChange> {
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
      release: version === undefined ? undefined : this.#release(version),
      kubeRoot: env.KUBE_ROOT && resolve(cwd, env.KUBE_ROOT),
      // A variable left in the shell must not move a cluster that has its own registry keys.
      registry: spec.declared.includes('registry') ? spec.registry?.host : undefined,
    });
  }
}
