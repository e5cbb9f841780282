import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cluster } from '../kubernetes/cluster.ts';
import type { ClusterScenario } from '../scenario.ts';
import { ETCD_HOST_KEY } from '../simulated/etcd-host.ts';
import type { World } from '../world.ts';
import { make, metadataOf } from './make.ts';

/** Members of the cluster's etcd that Kubernetes does not list. A client's certificates go to `DIR/etcd/`. */
export async function seedEtcdHosts(
  { compute, scenario }: World,
  wanted: ClusterScenario,
  cluster: Cluster,
  dir: string,
) {
  const zone = compute.store.zone(scenario.zone);
  const { network, subnetwork } = compute.store.all('instances')[0]?.networkInterfaces[0] ?? {};
  const sourceImage = 'projects/debian-cloud/global/images/family/debian-12';
  for (let number = 1; number <= wanted.etcdHosts; number++) {
    await make(compute, 'instances', zone, {
      name: `${wanted.name}-etcd-${number}`,
      machineType: `${zone}/machineTypes/e2-small`,
      disks: [
        { boot: true, autoDelete: true, initializeParams: { sourceImage } },
        { deviceName: 'master-pd', autoDelete: true, initializeParams: { diskSizeGb: '10' } },
      ],
      networkInterfaces: [{ network, subnetwork }],
      metadata: metadataOf({ [ETCD_HOST_KEY]: 'true' }),
    });
  }
  const { cert, key } = await cluster.etcdCertificate();
  await mkdir(join(dir, 'etcd'), { recursive: true });
  for (const [name, pem] of Object.entries({
    'ca.crt': cluster.etcdAuthority.cert,
    'client.crt': cert,
    'client.key': key,
  })) {
    await writeFile(join(dir, 'etcd', name), pem, { mode: 0o600 });
  }
}
