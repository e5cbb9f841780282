import { randomInt } from 'node:crypto';
import { unless } from '../../core/errors.ts';
import type { Kube } from '../../kube/client.ts';

/** Random, so it is no part of the digest that names a template. */
export const JOIN_TOKEN_KEY = 'kuberoll-join-token';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';

export function newJoinToken(): string {
  const random = (length: number) =>
    Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
  return `${random(6)}.${random(16)}`;
}

const SECRETS = '/api/v1/namespaces/kube-system/secrets';
const secretName = (token: string) => `bootstrap-token-${token.split('.')[0]}`;

export const revokeJoinToken = (kube: Kube, token: string) => kube.delete(`${SECRETS}/${secretName(token)}`);

/** It has no expiry, since a group may repair a VM at any time: deleting it is what revokes it. */
export async function ensureJoinToken(kube: Kube, token: string, template: string): Promise<void> {
  if (await kube.find(`${SECRETS}/${secretName(token)}`)) return;
  const [id = '', secret = ''] = token.split('.');
  const fields = {
    description: `Joins the VMs of instance template ${template}`,
    'token-id': id,
    'token-secret': secret,
    'usage-bootstrap-authentication': 'true',
    'usage-bootstrap-signing': 'true',
    'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
  };
  const object = {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'bootstrap.kubernetes.io/token',
    metadata: {
      name: secretName(token),
      namespace: 'kube-system',
      labels: { 'kuberoll.dev/template': template },
    },
    data: Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, btoa(value)])),
  };
  await unless(['conflict'], kube.create(SECRETS, object));
}
