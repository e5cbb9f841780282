import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import type { Cluster } from '../kubernetes/cluster.ts';
import { issue } from '../kubernetes/pki.ts';
import { isOld, minorOf } from '../release/versions.ts';

type Values = Record<string, string>;

export interface Secrets {
  /** In every VM's kube-env. */
  shared: Values;
  master: Values;
  node: Values;
  /** A master's `kube-master-certs`, which old clusters lack. */
  certificates: Values;
}

const base64 = (content: string | Buffer) => Buffer.from(content).toString('base64');
const token = (length = 32) => randomBytes(length).toString('hex').slice(0, length);

export async function secretsOf(cluster: Cluster, version: string): Promise<Secrets> {
  const { authority, etcdAuthority } = cluster;
  // Issuing certificates is most of a sandbox's start, and nothing presents these: one for each CA does.
  const leaf = await issue(authority, { commonName: 'kubelet' });
  const etcdLeaf = await issue(etcdAuthority, { commonName: 'etcd' });
  const pair = (name: string) => ({ [`${name}_CERT`]: base64(leaf.cert), [`${name}_KEY`]: base64(leaf.key) });
  const etcdPair = (name: string) => ({
    [`${name}_CERT`]: base64(gzipSync(etcdLeaf.cert)),
    [`${name}_KEY`]: base64(etcdLeaf.key),
  });
  const shared = { CA_CERT: base64(authority.cert), ...pair('KUBELET'), KUBE_PROXY_TOKEN: token() };
  const etcd = {
    ETCD_CA_KEY: base64(etcdAuthority.key),
    ETCD_CA_CERT: base64(gzipSync(etcdAuthority.cert)),
    ...etcdPair('ETCD_PEER'),
  };
  const master = {
    KUBE_USER: 'admin',
    KUBE_PASSWORD: token(16),
    KUBE_BEARER_TOKEN: token(),
    ...pair('MASTER'),
    ...pair('KUBECFG'),
    ...(minorOf(version) >= 5 && etcd),
  };
  if (isOld(version))
    return { shared: { ...shared, KUBELET_TOKEN: token() }, master, node: {}, certificates: {} };
  return {
    shared: { ...shared, NODE_PROBLEM_DETECTOR_TOKEN: token() },
    master,
    node: { KONNECTIVITY_AGENT_CA_CERT: shared.CA_CERT, ...pair('KONNECTIVITY_AGENT_CLIENT') },
    certificates: {
      CA_KEY: base64(authority.key),
      ...pair('KUBEAPISERVER'),
      ...pair('PROXY_CLIENT'),
      ETCD_APISERVER_CA_KEY: etcd.ETCD_CA_KEY,
      ETCD_APISERVER_CA_CERT: etcd.ETCD_CA_CERT,
      ...etcdPair('ETCD_APISERVER_CLIENT'),
      ...pair('KONNECTIVITY_SERVER'),
    },
  };
}
