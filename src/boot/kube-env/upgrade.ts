import { resolve } from 'node:path';
import type { Finding } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import type { LiveMetadata } from '../../gce/metadata.ts';
import type { MetadataValue } from '../../metadata/value.ts';
import { syntaxError } from '../../shell/syntax.ts';
import { unpack } from '../../shell/unpack.ts';
import { requiredVariables } from '../../shell/variables.ts';
import type { BootChange, BootWish } from '../types.ts';
import { distroNamed, osChange } from './os.ts';
import type { Binaries } from './release.ts';
import {
  checkoutSource,
  distroOf,
  missingScript,
  OPTIONAL_FILES,
  readScript,
  scriptFiles,
} from './scripts.ts';
import { editKubeEnv, readKubeEnv } from './text.ts';

export async function upgradeKubeEnv(live: LiveMetadata, wish: BootWish): Promise<BootChange> {
  const {
    reader: { spec },
    releases,
    given,
    role,
    machine,
    version,
  } = wish;
  const release = releases.localBuild ?? (version === undefined ? undefined : releases.kubeEnv(version));
  const distro = role === 'node' && releases.nodeOs ? distroNamed(releases.nodeOs) : undefined;
  // A variable left in the shell must not move a cluster that has its own registry keys.
  const registry = spec.declared.includes('registry') ? spec.registry?.host : undefined;
  const base = given.find(({ key }) => key === 'kube-env') ?? {
    key: 'kube-env',
    text: live.get('kube-env') ?? '',
  };
  const before = readKubeEnv(base.text);
  const os = distro && osChange(live, distro);
  // Every OS but debian boots from the manifests' tarball.
  if (os && distro !== 'debian') before.set('KUBE_MANIFESTS_TAR_URL', 'needed');
  const mirror = registry && { KUBE_DOCKER_REGISTRY: registry, KUBE_ADDON_REGISTRY: registry };
  const text = editKubeEnv(base.text, {
    ...(await release?.versionKeys(before)),
    ...mirror,
    ...machine.kubeEnv,
  });
  const ofRelease = release ? await releaseScripts(wish, release, live, before, distro) : [];
  const scripts = [...ofRelease, ...given.filter((value) => value !== base)];
  const after = readKubeEnv(text);
  return {
    values: [{ ...base, text }, ...scripts, ...(os?.values ?? [])],
    dropped: os?.dropped,
    findings: scripts.flatMap((script) => unmetNeeds(script, live.get(script.key) ?? '', after)),
  };
}

/** Scripts and binaries must come from one release, or a VM may ask its tarball for files that it lacks. */
async function releaseScripts(
  { reader, role, given }: BootWish,
  release: Binaries,
  live: LiveMetadata,
  env: Map<string, string>,
  distro = distroOf(live),
) {
  const kubeRoot = reader.env.KUBE_ROOT && resolve(reader.cwd, reader.env.KUBE_ROOT);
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
