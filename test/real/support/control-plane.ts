import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kube } from '../../../src/kube/client.ts';
import { Connection } from '../../../src/kube/connection.ts';
import { kubeconfigOf } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { createAuthority, issue } from '../../../src/sandbox/kubernetes/pki.ts';
import { httpsClient } from '../../sandbox/kubernetes/support/client.ts';
import { scratch } from '../../support/cli.ts';
import { testRuntime } from '../../support/runtime.ts';
import { Kubelets } from './kubelets.ts';
import { freePorts, installed, launch, savePair } from './programs.ts';

function launchEtcd(dir, clientPort, peerPort) {
  const [client, peer] = [clientPort, peerPort].map((port) => `http://127.0.0.1:${port}`);
  const etcd = launch(installed('etcd-v3.5', 'etcd'), {
    'data-dir': join(dir, 'etcd'),
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    'unsafe-no-fsync': true,
  });
  return { etcd, url: client };
}

/** A real etcd, API server, controller manager and scheduler on loopback, with stand-ins for the kubelets. */
export async function startControlPlane(version, { authority, names = [] } = {}) {
  authority ??= await createAuthority('real');
  const dir = scratch();
  const program = (name) => installed(`kubernetes-${version}`, name);
  const [port, ...etcdPorts] = await freePorts(3);
  const server = `https://127.0.0.1:${port}`;
  const admin = await issue(authority, { commonName: 'admin', organization: 'system:masters' });
  const ca = savePair(dir, 'ca', authority);
  const tls = savePair(
    dir,
    'server',
    await issue(authority, { commonName: 'api', names: ['127.0.0.1', ...names] }),
  );
  const api = httpsClient(server, { ca: authority.cert, ...admin });
  const kubeconfig = join(dir, 'kubeconfig');
  writeFileSync(kubeconfig, JSON.stringify(kubeconfigOf('real', server, authority.cert, admin)));

  const { etcd, url } = launchEtcd(dir, ...etcdPorts);
  const apiServer = launch(program('kube-apiserver'), {
    'etcd-servers': url,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'enable-priority-and-fairness': false,
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': tls.cert,
    'tls-private-key-file': tls.key,
    'client-ca-file': ca.cert,
    'allow-privileged': true,
    'authorization-mode': 'Node,RBAC',
    'service-cluster-ip-range': '10.96.0.0/16',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': tls.cert,
    'service-account-signing-key-file': tls.key,
  });
  await apiServer.until(async () => expect((await api.get('/readyz')).status).toBe(200));

  const asClient = { kubeconfig, 'secure-port': 0, 'leader-elect': false };
  const scheduler = launch(program('kube-scheduler'), asClient);
  const controllers = launch(program('kube-controller-manager'), {
    ...asClient,
    'flex-volume-plugin-dir': join(dir, 'flex'),
    'service-account-private-key-file': tls.key,
    'root-ca-file': ca.cert,
    'node-monitor-period': '1s',
    'kube-api-qps': 200,
  });
  // No pod is admitted until the controller manager has made this account.
  const account = '/api/v1/namespaces/default/serviceaccounts/default';
  await controllers.until(async () => expect((await api.get(account)).status).toBe(200));

  const kubelets = new Kubelets(api);
  return {
    version,
    server,
    port,
    authority,
    api,
    kubeconfig,
    kubelets,
    etcdUrl: url,
    /** The product's own client, as the subject of a certificate. */
    async kubeAs(subject) {
      const access = { ca: authority.cert, ...(await issue(authority, subject)) };
      const connection = new Connection({}, async () => ({
        context: 'real',
        server,
        tls: access,
        headers: {},
      }));
      return new Kube(connection, testRuntime());
    },
    /** Holds the controllers still while `work` runs. */
    async withoutControllers(work) {
      await controllers.freeze();
      await work().finally(() => controllers.child.kill('SIGCONT'));
    },
    async close() {
      await kubelets.close();
      for (const each of [scheduler, controllers, apiServer, etcd]) await each.kill();
    },
  };
}
