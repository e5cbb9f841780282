import { parseTaint, type Registration } from '../../kube/registration.ts';

/** Early releases have keys for these, and later ones write them into the kubelet's flags. */
export function registrationOf(env: Map<string, string>): Registration {
  const itemsOf = (flag: string, ...keys: string[]) => {
    const flags = [...(env.get('KUBELET_ARGS') ?? '').matchAll(new RegExp(`--${flag}[= ]"?([^\\s"]+)`, 'g'))];
    const lists = [...keys.map((key) => env.get(key)), ...flags.map(([, list]) => list)];
    return lists.flatMap((list) => list?.split(',') ?? []).filter(Boolean);
  };
  const labels = itemsOf('node-labels', 'NODE_LABELS', 'NON_MASTER_NODE_LABELS').map((pair) =>
    pair.split('='),
  );
  return {
    labels: Object.fromEntries(labels.map(([key = '', value = '']) => [key, value])),
    taints: itemsOf('register-with-taints', 'NODE_TAINTS').map(parseTaint),
  };
}
