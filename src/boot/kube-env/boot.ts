import { gunzipSync } from 'node:zlib';
import type { LiveMetadata } from '../../gce/metadata.ts';
import { lastValid } from '../../kube/expiries.ts';
import type { Boot } from '../types.ts';
import { chooseEtcd } from './etcd.ts';
import { KUBELET_CONFIG } from './obsolete.ts';
import { registrationOf } from './registration.ts';
import { checkTarballs } from './tarballs.ts';
import { readKubeEnv } from './text.ts';
import { upgradeKubeEnv } from './upgrade.ts';

/** A VM that the original scripts made, from 2016 to 2026. */
export function kubeEnvBoot(live: LiveMetadata, version?: string): Boot {
  const env = readKubeEnv(live.get('kube-env') ?? '');
  const decoded = (value = '') => Buffer.from(value, 'base64');
  return {
    version,
    registration: registrationOf(env),
    change: (wish) => upgradeKubeEnv(live, wish),
    downloads: (reader) => checkTarballs(reader, live),
    expiries: async (_, template) =>
      ['CA_CERT', 'KUBELET_CERT'].map((key) => ({
        what: `${key} in the kube-env of ${template}`,
        at: lastValid(decoded(env.get(key))),
        remedy:
          'New nodes could not join with it. Issue another, and set it under `kubeEnv` in cluster.yaml.',
      })),
    controlPlane: {
      // The original's REGISTER_MASTER=false leaves this key out.
      registersNode: Boolean(env.get('KUBELET_APISERVER')),
      renewsCertificates: false,
      etcdPod: 'etcd-server',
      eventsPod: 'etcd-server-events',
      exposesEtcd: false,
      // Before there was a kubelet-config, the scripts turned the handlers off with a flag.
      forwardsPorts:
        live.has(KUBELET_CONFIG) && !/^enableDebuggingHandlers: *false/m.test(live.get(KUBELET_CONFIG) ?? ''),
      authority: async () => decoded(env.get('CA_CERT')).toString() || undefined,
      async etcdAuthority() {
        // The ETCD_CA_* of kube-env vouch only for peers.
        const certs = readKubeEnv(live.get('kube-master-certs') ?? '');
        const [cert, key] = ['CERT', 'KEY'].map((part) => decoded(certs.get(`ETCD_APISERVER_CA_${part}`)));
        return cert?.length && key?.length
          ? { cert: gunzipSync(cert).toString(), key: key.toString() }
          : undefined;
      },
      chooseEtcd: (question) => chooseEtcd(live.get('kube-env') ?? '', question),
    },
  };
}
