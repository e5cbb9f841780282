import { load } from 'js-yaml';
import { isReady } from '../sandbox/kubernetes/support/objects.ts';
import { expectNodesHealthy, refusals } from '../support/expectations.ts';
import { project, web } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';
import { daemonSet, grants } from './support.ts';

const ZONES = ['us-central1-b', 'us-central1-c'];

const boundsOf = (box) =>
  daemonSet(box, 'cluster-autoscaler').spec.template.spec.containers[0].args.flatMap((argument) => {
    const url =
      'https://www.googleapis.com/compute/v1/projects/demo/zones/us-central1-(.)/instanceGroups/(.+)';
    return new RegExp(`^--nodes=(\\d+:\\d+):${url}$`).exec(argument)?.slice(1).join(' ') ?? [];
  });
const sizes = (box) => box.list('instanceGroupManagers').map(({ targetSize }) => targetSize);

test("a pool's bounds are shared among its groups, and `apply` leaves their sizes alone", async () => {
  const minion = { name: 'minion', autoscaling: { min: 1, max: 5 } };
  const box = await project({ nodePools: [minion] });
  await box.apply();
  expect([boundsOf(box), sizes(box)]).toEqual([[`1:5 b ${GROUP}`], [1]]);
  expect(grants(box)).toEqual({ demo: ['projects/demo/roles/kuberollGroupScaler', 'roles/compute.viewer'] });

  box.resize(GROUP, 3);
  await box.until(() => box.nodes().filter(isReady).length === 3);
  expect(await box.apply()).toMatchObject({ changed: false, plan: { findings: [] } });
  await box.up();
  expect(sizes(box)).toEqual([3]);

  box.clearHistory();
  box.configure({ nodePools: [{ ...minion, zones: ZONES, autoscaling: { min: 2, max: 7 } }] });
  await box.apply();
  expect([boundsOf(box), sizes(box)]).toEqual([
    [`1:4 b ${GROUP}`, `1:3 c ${GROUP}`],
    [3, 1],
  ]);
  expect(box.boots).toHaveLength(1);

  box.configure({ nodePools: [{ name: 'minion', zones: ZONES }] });
  await box.apply();
  expect([daemonSet(box, 'cluster-autoscaler'), grants(box), sizes(box)]).toEqual([undefined, {}, [3, 1]]);
});

test('the autoscaler is gone before its last pool is shrunk below its former minimum', async () => {
  const box = await project({ nodePools: [{ name: 'minion', autoscaling: { min: 2, max: 3 } }] });
  await box.apply();
  box.configure({ nodePools: [{ name: 'minion', count: 1 }] });
  const running = [];
  box.before(/deleteInstances/, () => void running.push(daemonSet(box, 'cluster-autoscaler')));

  await box.apply();

  expect([running, sizes(box), grants(box)]).toEqual([[undefined], [1], {}]);
});

test('a pool at zero tells the autoscaler what its nodes would be, and follows an upgrade', async () => {
  const gpu = {
    name: 'gpu',
    autoscaling: { min: 0, max: 8 },
    nodeLabels: { team: 'ml' },
    nodeTaints: ['gpu:NoSchedule', 'tier=a:NoExecute'],
  };
  const box = await project({ nodePools: [{ name: 'minion', count: 1 }, gpu] });
  await box.up();
  const hints = () => {
    const { instanceTemplate } = box.get('instanceGroupManagers', 'kubernetes-gpu-group');
    const { properties } = box.get('instanceTemplates', instanceTemplate.split('/').pop());
    return load(box.metadata(properties)['kube-env']).AUTOSCALER_ENV_VARS.split(';');
  };
  const expected = [
    'node_labels=kuberoll.dev/pool=gpu,team=ml',
    'node_taints=gpu=:NoSchedule,tier=a:NoExecute',
  ];
  expect(hints()).toEqual([...expected, 'os=linux', 'os_distribution=ubuntu', 'arch=amd64']);
  expect(await box.apply()).toMatchObject({ changed: false, plan: { findings: [] } });

  await box.upgrade({ version: 'v1.34.3' });
  box.resize('kubernetes-gpu-group', 1);
  await box.until(() => box.nodes().length === 2);
  expect(box.nodeVersions()).toEqual(['v1.34.3', 'v1.34.3']);
  expect(hints().slice(0, 2)).toEqual(expected);
});

test('a roll goes on while the autoscaler adds and removes nodes, and ends at the size that it chose', async () => {
  const box = await project({ nodePools: [{ name: 'minion', count: 4, autoscaling: { min: 1, max: 6 } }] });
  await box.up();
  box.cluster.apply(web(2));
  box.cluster.settle();
  const old = box.vmNames();
  const isEmpty = (vm) => box.cluster.list('pods', 'default').every(({ spec }) => spec.nodeName !== vm);
  box.after(/^POST \S+\/recreateInstances/, async () => {
    await box.scaleAway(old.slice(1).findLast(isEmpty));
    await box.clock.sleep(15_000);
    box.resize(GROUP, sizes(box)[0] + 2);
  });

  expect(await box.upgrade({ only: 'nodes', force: true })).toMatchObject({ status: 'done' });
  expectNodesHealthy(box, { size: 5 });
});

test.each([
  [{ autoscaling: { min: 3, max: 2 } }, /needs a max of at least 1, and of at least its min/],
  [{ autoscaling: { max: 2 } }, /autoscaling\.min/],
  [{ autoscaling: { min: 1, max: 2 }, count: 5 }, /would start with 5 nodes/],
  [{ autoscaling: { min: 0, max: 1 }, zones: ZONES }, /leaves one with no node/],
])('%j is refused', async (pool, expected) => {
  const box = await project({ nodePools: [{ name: 'minion', ...pool }] });
  expect(await refusals(box, () => box.up())).toEqual([expect.stringMatching(expected)]);
});
