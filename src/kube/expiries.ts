import { X509Certificate } from 'node:crypto';
import { readKubeEnv } from '../boot/kube-env/text.ts';
import { unique } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import type { Kube } from './client.ts';
import type { Access } from './kubeconfig.ts';
import { unpack } from '../shell/unpack.ts';
import type { Target } from '../nodes/types.ts';
import { liveMetadata } from '../machine/properties.ts';

/** Something that a roll depends on, and when it stops working. */
export interface Expiry {
  what: string;
  at: number;
  remedy: string;
}

const JOIN_TOKEN = /\b([a-z\d]{6})\.[a-z\d]{16}\b/g;

export async function observeExpiries(kube: Kube, access: Access, targets: Target[]): Promise<Expiry[]> {
  const tokens = await Promise.all(targets.map((target) => joinTokenExpiries(kube, target)));
  const all = [...accessExpiries(access), ...targets.flatMap(kubeEnvExpiries), ...tokens.flat()];
  return all.filter(({ at }) => Number.isFinite(at));
}

function accessExpiries({ context, tls, headers, renewable }: Access): Expiry[] {
  const of = `of kubeconfig context "${context}"`;
  const authority = {
    what: `The certificate authority ${of}`,
    at: lastValid(tls.ca),
    remedy: "Rotate the cluster's certificate authority first.",
  };
  const remedy = 'Get new credentials first.';
  if (renewable) return [authority];
  return [
    authority,
    { what: `The client certificate ${of}`, at: certificateExpiries(tls.cert)[0] ?? NaN, remedy },
    { what: `The token ${of}`, at: jwtExpiry(headers.Authorization ?? ''), remedy },
  ];
}

function kubeEnvExpiries({ body }: Target): Expiry[] {
  const env = readKubeEnv(liveMetadata(body.properties).get('kube-env') ?? '');
  return ['CA_CERT', 'KUBELET_CERT'].map((key) => ({
    what: `${key} in the kube-env of ${body.name}`,
    at: lastValid(Buffer.from(env.get(key) ?? '', 'base64')),
    remedy: 'New nodes could not join with it. Issue another, and set it under `kubeEnv` in cluster.yaml.',
  }));
}

/** A user's own script may hold a kubeadm token, which lasts a day unless told otherwise. */
async function joinTokenExpiries(kube: Kube, { boot, body }: Target): Promise<Expiry[]> {
  if (boot !== 'custom') return [];
  const texts = [...liveMetadata(body.properties).values()].map((text) => unpack(text) ?? text);
  if (!texts.some((text) => text.includes('kubeadm'))) return [];
  const ids = unique(texts.flatMap((text) => [...text.matchAll(JOIN_TOKEN)].map(([, id]) => id)));
  return Promise.all(
    ids.map(async (id) => {
      const path = `/api/v1/namespaces/kube-system/secrets/bootstrap-token-${id}`;
      // The cluster deletes a token's Secret once it has expired.
      const reading = kube
        .find<{ data?: { expiration?: string } }>(path)
        .then((secret) => (secret ? Date.parse(atob(secret.data?.expiration ?? '')) : 0));
      const at = (await unless(['kube-forbidden'], reading)) ?? NaN;
      return {
        what: `Join token ${id} in ${body.name}`,
        at,
        remedy: 'Make another with `kubeadm token create`, and put it in the script.',
      };
    }),
  );
}

function certificateExpiries(pem: Access['tls']['ca']): number[] {
  return (
    String(pem ?? '').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []
  ).flatMap((block) => {
    try {
      return Date.parse(new X509Certificate(block).validTo);
    } catch {
      return [];
    }
  });
}

/** A bundle works while any of its certificates does. */
const lastValid = (pem: Access['tls']['ca']) => Math.max(...certificateExpiries(pem));

function jwtExpiry(authorization: string): number {
  const claims = tryJson(Buffer.from(authorization.split('.')[1] ?? '', 'base64url').toString());
  return Number((claims as { exp?: number } | null | undefined)?.exp) * 1000;
}
