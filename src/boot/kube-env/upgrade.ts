import { resolve } from 'node:path';
import { when } from '../../core/collections.ts';
import { error, type Finding } from '../../core/findings.ts';
import type { LiveMetadata } from '../../gce/metadata.ts';
import { isArm, seriesOf } from '../../gce/series.ts';
import type { MetadataValue } from '../../metadata/value.ts';
import type { BootChange, BootWish } from '../types.ts';
import { unmetNeeds } from './needs.ts';
import { dropObsolete, KUBELET_CONFIG } from './obsolete.ts';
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
  const current = withoutObsolete(live, wish, { ...base, text }, releases.localBuild?.version ?? version);
  const values = [...current.values, ...scripts, ...(os?.values ?? [])];
  const metadataKeys = [...live.keys(), ...values.map(({ key }) => key)];
  const provisions = { role, env: readKubeEnv(text), metadataKeys };
  const unmet = scripts.flatMap((script) => unmetNeeds(script, live.get(script.key) ?? '', provisions));
  return {
    values,
    dropped: os?.dropped,
    findings: [...current.findings, ...unmet, ...wrongPrograms(provisions.env, wish)],
  };
}

/** An upgrade keeps the architecture of the programs that kube-env names. */
function wrongPrograms(env: Map<string, string>, { role, machineType }: BootWish): Finding[] {
  const built = /-linux-(amd64|arm64)\.tar\.gz/.exec(env.get('SERVER_BINARY_TAR_URL') ?? '')?.[1];
  const needed = isArm(machineType) ? 'arm64' : 'amd64';
  return when(
    built && seriesOf(machineType) && built !== needed,
    error(
      'machine-type',
      `The ${role}s' kube-env names programs for ${built}, and ${machineType} is ${needed}.`,
      `Choose another machine type, or give SERVER_BINARY_TAR_URL, its hash and every other download for ${needed} under \`kubeEnv\`.`,
    ),
  );
}

/** kube-env, and kubelet-config if that changes. */
function withoutObsolete(live: LiveMetadata, wish: BootWish, kubeEnv: MetadataValue, version?: string) {
  const { role, machine, given } = wish;
  if (version === undefined) return { values: [kubeEnv], findings: [] };
  const givenText = (key: string) => given.find((value) => value.key === key)?.text;
  const kubeletConfig = givenText(KUBELET_CONFIG) ?? live.get(KUBELET_CONFIG);
  const isGiven = (key: string) =>
    key in machine.kubeEnv || givenText(key === KUBELET_CONFIG ? key : kubeEnv.key) !== undefined;
  const cleaned = dropObsolete({ role, version, kubeEnv: kubeEnv.text, kubeletConfig, isGiven });
  const config = { key: KUBELET_CONFIG, text: cleaned.kubeletConfig ?? '' };
  return {
    values: [{ ...kubeEnv, text: cleaned.kubeEnv }, ...when(cleaned.kubeletConfig !== kubeletConfig, config)],
    findings: cleaned.findings,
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
