import type { Config, PoolConfig } from '../../config/schema.ts';
import { isMapping } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import type { Role } from '../../release/artifacts/types.ts';
import { obsoleteAt, refusalOf, type Setting, settingsOfFlag } from '../../release/obsolete.ts';
import type { Program } from '../../release/removals.ts';
import { minorOf } from '../../release/version.ts';
import type { Settings } from './settings.ts';

const COMPONENTS: Record<string, Program> = {
  apiServer: 'kube-apiserver',
  controllerManager: 'kube-controller-manager',
  scheduler: 'kube-scheduler',
};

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
  const components = Object.entries(COMPONENTS).map(([key, program]) => {
    const args = [mapping(cluster?.[key]).extraArgs].flat().map(mapping);
    const flags = args.flatMap(({ name, value }) =>
      typeof name === 'string' ? settingsOfFlag(program, name, String(value)) : [],
    );
    return [`kubeadm.cluster.${key}.extraArgs`, flags] as const;
  });
  return { ...Object.fromEntries(components), 'kubeadm.kubeProxy': gatesOf(kubeProxy) };
}

/** The flags, feature gates and admission plugins that the user gives a role, by their key in the cluster file. */
export function userSettings(config: Config, role: Role, poolName?: string): [string, Setting[]][] {
  const pool = config.nodePools.find(({ name }) => name === poolName);
  return Object.entries({
    ...ofKubelet('kubeadm', config.kubeadm),
    ...(pool && ofKubelet(`nodePools[${pool.name}].kubeadm`, pool.kubeadm)),
    ...(role === 'master' && ofControlPlane(config.kubeadm)),
  });
}

/** Those that `version` does not start with. */
export function obsoleteSettings(config: Config, version: string, role: Role, poolName?: string): Finding[] {
  return userSettings(config, role, poolName).flatMap(([path, settings]) =>
    settings
      .flatMap((setting) => obsoleteAt(minorOf(version), setting) ?? [])
      .map((obsolete) => refusalOf(obsolete, `\`${path}\``)),
  );
}
