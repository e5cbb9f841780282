import {
  CLUSTER_FIELDS,
  type Fields,
  KUBE_PROXY_FIELDS,
  KUBELET_FIELDS,
  KUBELET_FLAGS,
} from '../config/kubeadm-fields.ts';
import type { Config } from '../config/schema.ts';
import { isMapping } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { nearestTo } from '../core/nearest.ts';
import { minorOf } from '../release/version.ts';
import type { Check } from './impact.ts';

/** The minor versions whose own kubelets gave the list of flags. */
const FLAGS_KNOWN_FOR = [33, 34];

/** Only where this plan renders the settings: a rollback or a restore boots what was rendered before. */
export const checkKubeadmSettings: Check = ({ creates, infrastructure }, { spec }) => {
  const rendered = creates.filter(({ isRendered, boot }) => isRendered && boot.record);
  if (rendered.length === 0 && !(infrastructure && creates.length > 0)) return [];
  return misspeltSettings(spec, rendered[0]?.boot.version ?? infrastructure?.version);
};

export function misspeltSettings({ kubeadm, nodePools }: Config, version = ''): Finding[] {
  const blocks = [
    { at: 'kubeadm', ...kubeadm },
    ...nodePools.map((pool, index) => ({ at: `nodePools[${index}].kubeadm`, ...pool.kubeadm })),
  ];
  // Each of these programs logs an unknown field, and starts without it.
  const ignored = (program: string) => (unknown: Unknown) =>
    warning(
      'kubeadm-setting',
      `${unknown.path} is not a known setting, so ${program} would ignore it.`,
      remedyFor(unknown),
    );
  const fatal = (unknown: Unknown) =>
    (unknown.nearest && FLAGS_KNOWN_FOR.includes(minorOf(version)) ? error : warning)(
      'kubeadm-setting',
      `${unknown.path} is not a known flag, and a kubelet that is given one does not start.`,
      remedyFor(unknown),
    );
  return [
    ...unknownIn(kubeadm.cluster, CLUSTER_FIELDS, 'kubeadm.cluster').map(ignored('kubeadm')),
    ...unknownIn(kubeadm.kubeProxy, KUBE_PROXY_FIELDS, 'kubeadm.kubeProxy').map(ignored('kube-proxy')),
    ...blocks.flatMap(({ at, kubelet, kubeletArgs }) => [
      ...unknownIn(kubelet, KUBELET_FIELDS, `${at}.kubelet`).map(ignored('the kubelet')),
      ...unknownIn(kubeletArgs, KUBELET_FLAGS, `${at}.kubeletArgs`).map(fatal),
    ]),
  ];
}

interface Unknown {
  path: string;
  nearest?: string;
}

const remedyFor = ({ nearest }: Unknown) =>
  nearest
    ? `Did you mean ${nearest}?`
    : 'Check its spelling and its place, unless it is newer than this kuberoll.';

function unknownIn(value: unknown, fields: Fields | undefined, at: string): Unknown[] {
  if (!fields) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => unknownIn(item, fields, `${at}[${index}]`));
  return Object.entries(isMapping(value) ? value : {}).flatMap(([key, inner]) =>
    Object.hasOwn(fields, key)
      ? unknownIn(inner, fields[key], `${at}.${key}`)
      : { path: `${at}.${key}`, nearest: nearestTo(key, Object.keys(fields)) },
  );
}
