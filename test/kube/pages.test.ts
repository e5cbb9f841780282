import { Kube } from '../../src/kube/client.ts';
import { Connection } from '../../src/kube/connection.ts';
import { realTime } from '../../src/sandbox/timers.ts';
import { Traffic } from '../../src/sandbox/traffic.ts';
import { startCluster } from '../sandbox/kubernetes/support/cluster.ts';
import { testRuntime } from '../support/runtime.ts';

test('a long list is read whole, and a page that was asked for early is asked for again only if that fails', async () => {
  const names = Array.from({ length: 1600 }, (_, at) => `map-${1000 + at}`);
  const manifests = names.map((name) => ({
    kind: 'ConfigMap',
    metadata: { name },
    data: { continue: name },
  }));
  const traffic = new Traffic(realTime);
  const { cluster, server } = await startCluster({ nodes: 0, manifests, traffic });
  const tls = { ca: cluster.authority.cert, ...(await cluster.adminCertificate()) };
  const kube = new Kube(
    new Connection({}, async () => ({ context: 'test', server, tls, headers: {} })),
    testRuntime(),
  );
  traffic.inject({ match: 'continue=', status: 503, times: 1 });

  const { items } = await kube.scan('/api/v1/namespaces/default/configmaps', ({ metadata }) => metadata.name);

  expect(items).toEqual(names);
  expect(traffic.requests.map(({ status }) => status)).toEqual([200, 503, 200, 200, 200]);
});
