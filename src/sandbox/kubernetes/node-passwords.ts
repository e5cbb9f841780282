// A k3s or RKE2 agent makes up a password at its first start, and keeps it on its boot disk. The server
// stores its hash in a Secret, and refuses that node name with any other password until the Node is deleted.
import { type Machine, nodeNameOf } from './machine.ts';
import { hashOf } from './model/names.ts';
import type { Store } from './model/store.ts';

const NAMESPACE = 'kube-system';

const secretName = (nodeName: string, distribution: string) => `${nodeName}.node-password.${distribution}`;

/** Stores the password of a new name. For a known name with another password, the reason for refusing it. */
export function checkNodePassword({ secrets }: Store, machine: Machine): string | undefined {
  if (!machine.distribution) return undefined;
  const name = secretName(nodeNameOf(machine), machine.distribution);
  const hash = btoa(hashOf([machine.name, machine.bootDisk], 32));
  const known =
    secrets.get(name, NAMESPACE) ??
    secrets.create({ metadata: { name, namespace: NAMESPACE }, type: 'Opaque', data: { hash } });
  if (known.data?.hash === hash) return undefined;
  return `${machine.distribution}: node password rejected: the server knows ${nodeNameOf(machine)} by another one`;
}

export function forgetNodePassword({ secrets }: Store, nodeName: string): void {
  for (const distribution of ['k3s', 'rke2'])
    secrets.remove(secrets.get(secretName(nodeName, distribution), NAMESPACE));
}
