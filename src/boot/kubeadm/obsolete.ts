import { controlPlaneFlags } from '../../config/kubeadm-flags.ts';
import type { Config, PoolConfig } from '../../config/schema.ts';
import { isMapping } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import type { Role } from '../../release/artifacts/types.ts';
import { obsoleteAt, refusalOf, type Setting, settingsOfFlag } from '../../release/obsolete.ts';
import { minorOf } from '../../release/version.ts';
import type { Settings } from './settings.ts';

const mapping = (value: unknown): Settings => (isMapping(value) ? value : {});

const gatesOf = (configuration?: Settings): Setting[] =>
  Object.entries(mapping(configuration?.featureGates)).map(([name, value]) => ({
    kind: 'gates',
    name,
    value: String(value),
  }));

function ofKubelet(path: string, { kubelet, kubeletArgs = {} }: PoolConfig['kubeadm']) {
  const flags = Object.entries(kubeletArgs).flatMap(([name, value]) =>
    settingsOfFlag('kubelet', name, value),
  );
  return { [`${path}.kubeletArgs`]: flags, [`${path}.kubelet`]: gatesOf(kubelet) };
}

function ofControlPlane({ cluster, kubeProxy }: Config['kubeadm']): Record<string, Setting[]> {
  const components = controlPlaneFlags(cluster).map(
    ({ at, program, flags }) =>
      [at, flags.flatMap(({ name, value }) => settingsOfFlag(program, name, value))] as const,
  );
  return { ...Object.fromEntries(components), 'kubeadm.kubeProxy': gatesOf(kubeProxy) };
}

/** The user's `kubeadm` settings for a role that `version` does not start with. */
export function obsoleteSettings(config: Config, version: string, role: Role, poolName?: string): Finding[] {
  const pool = config.nodePools.find(({ name }) => name === poolName);
  const byPath = {
    ...ofKubelet('kubeadm', config.kubeadm),
    ...(pool && ofKubelet(`nodePools[${pool.name}].kubeadm`, pool.kubeadm)),
    ...(role === 'master' && ofControlPlane(config.kubeadm)),
  };
  return Object.entries(byPath).flatMap(([path, settings]) =>
    settings
      .flatMap((setting) => obsoleteAt(minorOf(version), setting) ?? [])
      .map((obsolete) => refusalOf(obsolete, `\`${path}\``)),
  );
}
