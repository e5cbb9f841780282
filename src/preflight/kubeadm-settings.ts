import { userSettings } from '../boot/new-cluster.ts';
import { CLUSTER_FIELDS, KUBE_PROXY_FIELDS, KUBELET_FIELDS } from '../config/kubeadm-fields.ts';
import type { Config } from '../config/schema.ts';
import { when } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { nearestTo } from '../core/nearest.ts';
import { KNOWN_FOR, knownNames } from '../release/known-settings.ts';
import { type Setting, wasOnceKnown } from '../release/obsolete.ts';
import { minorOf } from '../release/version.ts';
import type { Check } from './impact.ts';
import { badFields, suggestion } from './kubeadm-fields.ts';

/** Whose settings a plan renders, and for which version. */
interface Rendered {
  masters: boolean;
  pools: string[];
  version?: string;
}

/** Only where this plan renders the settings: a rollback or a restore boots what was rendered before. */
export const checkKubeadmSettings: Check = ({ creates, infrastructure, nodes }, { spec }) => {
  const rendered = creates.filter(({ isRendered, boot }) => isRendered && boot.record);
  const masters =
    rendered.some(({ group }) => !group) || (infrastructure ? !infrastructure.masters.running : false);
  const pools = [
    ...(infrastructure?.pools ?? []).flatMap(({ running, subject }) =>
      running ? [] : (subject.pool?.name ?? []),
    ),
    ...(nodes?.groups ?? []).flatMap(({ group }) =>
      when(
        rendered.some((machines) => machines.group === group.path),
        group.pool.name,
      ),
    ),
  ];
  if (!masters && pools.length === 0) return [];
  return badSettings(spec, { masters, pools, version: rendered[0]?.boot.version ?? infrastructure?.version });
};

export function badSettings(config: Config, { masters, pools, version = '' }: Rendered): Finding[] {
  const { kubeadm, nodePools } = config;
  const ofMasters = [
    ...badFields('kubeadm', 'kubeadm.cluster', kubeadm.cluster, CLUSTER_FIELDS),
    ...badFields('kube-proxy', 'kubeadm.kubeProxy', kubeadm.kubeProxy, KUBE_PROXY_FIELDS),
  ];
  const ofPools = nodePools.flatMap(({ name, kubeadm: { kubelet } }, index) =>
    pools.includes(name)
      ? badFields('the kubelet', `nodePools[${index}].kubeadm.kubelet`, kubelet, KUBELET_FIELDS)
      : [],
  );
  const named = new Map([
    ...(masters ? userSettings(config, 'master') : []),
    ...pools.flatMap((pool) => userSettings(config, 'node', pool)),
  ]);
  return [
    ...when(masters, ...ofMasters),
    ...badFields('the kubelet', 'kubeadm.kubelet', kubeadm.kubelet, KUBELET_FIELDS),
    ...ofPools,
    ...[...named].flatMap(([at, settings]) => settings.flatMap((setting) => badName(at, setting, version))),
  ];
}

function badName(at: string, setting: Setting, version: string): Finding[] {
  const { kind, name } = setting;
  const known = knownNames(kind);
  // The programs read an underscore in a flag as a hyphen. What was removed has a check of its own.
  if (!name || known.includes(name.replaceAll('_', '-')) || wasOnceKnown(setting)) return [];
  const nearest = nearestTo(name, known);
  // The list of gates lacks some stable ones, so it can only raise a doubt.
  if (kind === 'gates' && !nearest) return [];
  const isSure = kind !== 'gates' && nearest && KNOWN_FOR.includes(minorOf(version));
  const what =
    kind === 'gates' ? 'feature gate' : kind === 'plugins' ? 'admission plugin' : `flag of ${kind}`;
  const message = `${at} has ${name.replace(/=.*/s, '=…')}, which is not a known ${what}. A program that is given one does not start.`;
  return [(isSure ? error : warning)('kubeadm-setting', message, suggestion(nearest))];
}
