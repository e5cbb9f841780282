import { NODES, PODS } from '../support/bench.ts';
import { eventually } from '../support/client.ts';
import { daemonSet, deployment, diskAndClaim, eviction, pod } from '../support/objects.ts';

const placesOf = (pods) => pods.map(({ spec }) => spec.nodeName).sort((a, b) => a.localeCompare(b));
const tainted = (effect) => ({ spec: { taints: [{ key: 'old', effect }] } });
const CORDON = { spec: { unschedulable: true } };

export function schedulingCases(bench) {
  const unschedulable = (app) =>
    eventually(async () => {
      const reasons = (await bench.pods(app))
        .flatMap(({ status }) => status.conditions ?? [])
        .map(({ reason }) => reason);
      expect(reasons).toContain('Unschedulable');
    });

  test('an evicted pod is replaced, away from cordons and taints', async () => {
    await bench.patchNode('node-2', tainted('NoSchedule'));
    await bench.patchNode('node-3', CORDON);
    await bench.create(deployment('web', 1));
    const [{ metadata, spec }] = await bench.ready('web', 1);
    expect(spec.nodeName).toBe('node-1');

    await bench.patchNode('node-1', CORDON);
    await bench.api.post(`${PODS}/${metadata.name}/eviction`, eviction(metadata.name));
    await unschedulable('web');
    await bench.patchNode('node-3', { spec: { unschedulable: false } });
    expect(placesOf(await bench.ready('web', 1))).toEqual(['node-3']);
  });

  test('PreferNoSchedule steers pods until the other nodes are full', async () => {
    for (const name of ['node-1', 'node-2']) await bench.patchNode(name, tainted('PreferNoSchedule'));
    await bench.create(deployment('web', 3, { requests: { cpu: '900m' } }));
    expect(placesOf(await bench.ready('web', 3))).toEqual([
      expect.stringMatching(/[12]/),
      'node-3',
      'node-3',
    ]);
  });

  test('a pod that fits nowhere waits', async () => {
    await bench.create(
      pod('large', { requests: { memory: '9Gi' } }),
      pod('fussy', { spec: { nodeSelector: { disk: 'ssd' } } }),
    );
    await unschedulable('large');
    await unschedulable('fussy');
    expect((await bench.pods('large'))[0].spec.nodeName).toBeUndefined();
  });

  test('anti-affinity keeps replicas apart', async () => {
    const term = { labelSelector: { matchLabels: { app: 'web' } }, topologyKey: 'kubernetes.io/hostname' };
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
    await bench.create(deployment('web', 4, { spec: { affinity } }));
    await unschedulable('web');
    expect(placesOf((await bench.pods('web')).filter(({ spec }) => spec.nodeName))).toEqual(NODES);
  });

  test('a pod follows its disk, which shows on the Node until the pod has gone', async () => {
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const attached = async () => (await bench.node('node-2')).status.volumesAttached;
    const attachments = async () => (await bench.api.read('/apis/storage.k8s.io/v1/volumeattachments')).items;
    await bench.create(...diskAndClaim('data', 'node-2'), pod('db', { spec: { volumes } }));
    await eventually(async () =>
      expect(await attached()).toEqual([
        { name: 'kubernetes.io/csi/disks.example.com^data', devicePath: '' },
      ]),
    );
    expect((await bench.api.read('/api/v1/persistentvolumes/data')).spec.claimRef).toMatchObject({
      name: 'data',
      namespace: 'default',
    });
    expect(await attachments()).toMatchObject([
      { spec: { nodeName: 'node-2', source: { persistentVolumeName: 'data' } } },
    ]);

    await bench.api.post(`${PODS}/db/eviction`, eviction('db'));
    await eventually(async () => expect([await attached(), await attachments()]).toEqual([undefined, []]));
  });

  test('a daemon ignores a cordon, but not a taint', async () => {
    await bench.patchNode('node-2', tainted('NoSchedule'));
    await bench.patchNode('node-1', CORDON);
    // The cordon's taint shows that the controllers have seen both changes. A pod made for node-2 sooner would stay.
    await eventually(async () => expect((await bench.node('node-1')).spec.taints).toHaveLength(1));
    await bench.create(daemonSet('agent'));
    expect(placesOf(await bench.ready('agent', 2))).toEqual(['node-1', 'node-3']);
  });
}
