import { writeFileSync } from 'node:fs';
import { computeOf, REGION } from '../sandbox/client.ts';
import { refusals } from '../support/expectations.ts';
import { project } from '../support/harness.ts';

const SUBNET = {
  name: 'mine',
  network: 'global/networks/default',
  ipCidrRange: '10.0.0.0/24',
  secondaryIpRanges: [{ rangeName: 'pods', ipCidrRange: '10.8.0.0/16' }],
};
const UNMIRRORED = { images: { pause: 'registry.k8s.io/pause:3.10' } };

test('a private cluster has no external address, and its API is closed to the internet', async () => {
  const box = await project(
    { network: { private: true }, masters: { count: 3 } },
    { externalAddresses: false },
  );
  await box.up();
  expect(
    box.list('instances').flatMap(({ networkInterfaces }) => networkInterfaces[0].accessConfigs ?? []),
  ).toEqual([]);
  expect(new Set(box.list('addresses').map(({ addressType }) => addressType))).toEqual(new Set(['INTERNAL']));
  expect(box.get('firewalls', 'kubernetes-master-https').sourceRanges).not.toContain('0.0.0.0/0');
  expect(box.get('subnetworks', 'kubernetes-subnet-default').privateIpGoogleAccess).toBe(true);
  // Everything is mirrored, so nothing has to reach the internet.
  expect(box.list('routers')).toEqual([]);
  expect(box.readKubeconfig().clusters[0].cluster.server).toBe(
    `https://${box.get('addresses', 'kubernetes-master-balancer-ip').address}`,
  );
});

test("its API is reached through the kubeconfig's proxy, and verified under its server name", async () => {
  const box = await project({}, {}, { env: { HTTPS_PROXY: '', https_proxy: '' } });
  box.writeConfig({ network: { private: true, nat: true, proxyUrl: box.env.HTTPS_PROXY } });
  await box.up();
  expect(box.readKubeconfig().clusters[0].cluster['proxy-url']).toBe(box.env.HTTPS_PROXY);
  expect((await box.validate()).status).toBe('healthy');
  expect(box.namesOf('routers')).toEqual(['kubernetes-nat']);

  async function validateAs(name) {
    const config = box.readKubeconfig();
    config.clusters[0].cluster['tls-server-name'] = name;
    writeFileSync(box.env.KUBECONFIG, JSON.stringify(config));
    return box.validate().then(
      ({ status }) => status,
      ({ code }) => code,
    );
  }
  expect([await validateAs('kubernetes'), await validateAs('other.example.com')]).toEqual([
    'healthy',
    'untrusted',
  ]);
});

describe('with an image that is not mirrored', () => {
  const planned = async (box) =>
    (await box.up({ dryRun: true, waive: ['artifacts'] })).changes.map(({ kind }) => kind);

  test('it gets a NAT, unless one serves the region already', async () => {
    const box = await project({ ...UNMIRRORED, network: { private: true } });
    expect(await planned(box)).toContain('router');
    const nats = [
      {
        name: 'all',
        natIpAllocateOption: 'AUTO_ONLY',
        sourceSubnetworkIpRangesToNat: 'ALL_SUBNETWORKS_ALL_IP_RANGES',
      },
    ];
    await computeOf(box).change('POST', `${REGION}/routers`, {
      name: 'shared',
      network: SUBNET.network,
      nats,
    });
    expect(await planned(box)).not.toContain('router');
  });

  test('it is refused if it may have none', async () => {
    const box = await project({ ...UNMIRRORED, network: { private: true, nat: false } });
    expect(await refusals(box, () => planned(box))).toEqual([
      expect.stringMatching(/^egress: .*registry.k8s.io\/pause/),
    ]);
  });
});

test('an existing subnet is checked, used as it is, and kept', async () => {
  const box = await project({ network: { private: true, subnet: 'mine' } });
  await computeOf(box).change('POST', `${REGION}/subnetworks`, SUBNET);
  expect(await refusals(box, () => box.up())).toEqual([
    expect.stringMatching(/^egress: Subnet mine has no way to the state bucket/),
  ]);

  await computeOf(box).change('POST', `${REGION}/subnetworks/mine/setPrivateIpGoogleAccess`, {
    privateIpGoogleAccess: true,
  });
  const before = box.inventory();
  await box.up();
  const master = box.get('instances', 'kubernetes-master');
  expect(master.networkInterfaces[0].aliasIpRanges[0].ipCidrRange).toMatch(/^10\.8\.\d+\.0\/24$/);
  // The usual range for Services would hide the subnet itself.
  expect(box.metadata(master)['kuberoll-kubeadm']).toContain('serviceSubnet: 10.1.0.0/16');
  expect((await box.down()).kept).toContainEqual(expect.objectContaining({ name: 'mine' }));
  expect(box.inventory()).toEqual(before);
});
