import { unique } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import type { LiveMetadata } from '../gce/metadata.ts';
import type { KubeReader } from '../kube/client.ts';
import type { Expiry } from '../kube/expiries.ts';
import { kubeletVersion } from '../kube/types.ts';
import { unpack } from '../shell/unpack.ts';
import type { Boot } from './types.ts';

const JOIN_TOKEN = /\b([a-z\d]{6})\.[a-z\d]{16}\b/g;

/** A VM that boots from the user's own script. */
export function customBoot(live: LiveMetadata): Boot {
  return {
    isCustom: true,
    async change({ given, releases, role }) {
      releases.refuseKubeUpFlags(role);
      return { values: given };
    },
    // k3s and RKE2 keep a password for each Node, and refuse its name to a VM with a new disk.
    mustDeleteNode: (node) => /\+(k3s|rke2)/.test(kubeletVersion(node) ?? ''),
    expiries: ({ kube }, template) => joinTokenExpiries(kube, live, template),
  };
}

/** A user's own script may hold a kubeadm token, which lasts a day unless told otherwise. */
async function joinTokenExpiries(kube: KubeReader, live: LiveMetadata, template: string): Promise<Expiry[]> {
  const texts = [...live.values()].map((text) => unpack(text) ?? text);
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
        what: `Join token ${id} in ${template}`,
        at,
        remedy: 'Make another with `kubeadm token create`, and put it in the script.',
      };
    }),
  );
}
