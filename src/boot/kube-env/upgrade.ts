import type { Finding } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import type { MetadataValue } from '../../metadata/value.ts';
import { syntaxError } from '../../shell/syntax.ts';
import { unpack } from '../../shell/unpack.ts';
import { requiredVariables } from '../../shell/variables.ts';
import type { BootChange, LiveMetadata } from '../change.ts';
import { osChange } from './os.ts';
import type { Binaries } from './release.ts';
import {
  checkoutSource,
  type Distro,
  distroOf,
  missingScript,
  OPTIONAL_FILES,
  readScript,
  type Role,
  scriptFiles,
} from './scripts.ts';
import { editKubeEnv, readKubeEnv } from './text.ts';

export interface KubeEnvUpgrade {
  role: Role;
  live: LiveMetadata;
  /** The user's own values, which beat the release's. */
  given: MetadataValue[];
  /** The user's own keys of kube-env. */
  settings: Record<string, string>;
  /** Absent when the version stays, and the boot scripts with it. */
  release?: Binaries;
  /** Absent when the OS stays. */
  distro?: Distro;
  kubeRoot?: string;
  registry?: string;
}

export async function upgradeKubeEnv(upgrade: KubeEnvUpgrade): Promise<BootChange> {
  const { live, given, settings, release, registry, distro } = upgrade;
  const base = given.find(({ key }) => key === 'kube-env') ?? {
    key: 'kube-env',
    text: live.get('kube-env') ?? '',
  };
  const before = readKubeEnv(base.text);
  const os = distro && osChange(live, distro);
  // Every OS but debian boots from the manifests' tarball.
  if (os && distro !== 'debian') before.set('KUBE_MANIFESTS_TAR_URL', 'needed');
  const mirror = registry && { KUBE_DOCKER_REGISTRY: registry, KUBE_ADDON_REGISTRY: registry };
  const text = editKubeEnv(base.text, { ...(await release?.versionKeys(before)), ...mirror, ...settings });
  const scripts = [...(await releaseScripts(upgrade, before)), ...given.filter((value) => value !== base)];
  const after = readKubeEnv(text);
  return {
    values: [{ ...base, text }, ...scripts, ...(os?.values ?? [])],
    dropped: os?.dropped,
    findings: scripts.flatMap((script) => unmetNeeds(script, live.get(script.key) ?? '', after)),
  };
}

/** Scripts and binaries must come from one release, or a VM may ask its tarball for files that it lacks. */
async function releaseScripts(
  { role, live, given, release, kubeRoot, distro = distroOf(live) }: KubeEnvUpgrade,
  env: Map<string, string>,
) {
  if (!release) return [];
  const source = kubeRoot ? checkoutSource(kubeRoot) : release.scripts(env);
  const required = scriptFiles(distro, role, env.get('CONTAINER_RUNTIME') || undefined);
  const optional = Object.entries(OPTIONAL_FILES).filter(
    ([key]) => live.has(key) && live.has('configure-sh'),
  );
  const scripts: MetadataValue[] = [];
  for (const [key, file] of [...Object.entries(required), ...optional]) {
    if (given.some((value) => value.key === key)) continue;
    const script = await readScript(source, key, file);
    if (script) scripts.push(script);
    else if (key in required) throw missingScript(source, key, file);
  }
  return scripts;
}

const needsOf = (script: string) =>
  script.startsWith('#!') && !syntaxError(script) ? requiredVariables(script) : [];

function unmetNeeds({ key, text }: MetadataValue, former: string, env: Map<string, string>): Finding[] {
  // What the running script needs too must come from somewhere else.
  const known = needsOf(unpack(former) ?? former);
  const lacking = needsOf(text).filter((name) => !env.has(name) && !known.includes(name));
  if (lacking.length === 0) return [];
  return [
    {
      severity: 'warning',
      code: 'kube-env-variable',
      message: `The new ${key} reads ${listed(lacking, 20)}, which kube-env does not set.`,
      remedy: 'If the VM needs it, set it under `kubeEnv` for the pool or the masters in cluster.yaml.',
    },
  ];
}
