import { loadOfflineSpec, type SpecOptions } from '../config/spec.ts';
import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { readRegistryAccess } from '../release/artifacts/access.ts';
import { type Artifact, resolveArtifacts } from '../release/artifacts/resolve.ts';
import type { Verdict } from '../release/check/verdict.ts';
import { NEWEST_VERSION } from '../release/pins.ts';
import { isPublication } from '../release/version-form.ts';

export interface ArtifactsOptions extends Pick<SpecOptions, 'config' | 'version'> {
  /** Ask whether each is there. */
  check?: boolean;
}

export interface ArtifactList {
  ok: boolean;
  version: string;
  /** With `check`, each has its verdict. */
  artifacts: (Artifact & { status?: Verdict['status']; reason?: string })[];
  findings: Finding[];
}

/** Every image and download that a cluster boots with. It follows from the version and the config alone. */
export async function listArtifacts(options: ArtifactsOptions, runtime: Runtime): Promise<ArtifactList> {
  const spec = await loadOfflineSpec(options, runtime);
  const { version = NEWEST_VERSION, registry } = spec;
  if (isPublication(version)) {
    throw failure(
      'version-moves',
      `${version} names another release from day to day.`,
      `Name the release to list, such as ${NEWEST_VERSION}.`,
    );
  }
  const artifacts = resolveArtifacts(spec, version);
  if (!options.check) return { ok: true, version, artifacts, findings: [] };

  // Only a check needs an HTTP client.
  const { artifactFindings, probeArtifacts } = await import('../release/check/artifacts.ts');
  const access = await readRegistryAccess(registry, spec.dir, runtime.env);
  const checked = await probeArtifacts(runtime, artifacts, { registry, ...access });
  const findings = artifactFindings(checked);
  return { ok: findings.length === 0, version, artifacts: checked, findings };
}
