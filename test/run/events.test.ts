import { expectRolled } from '../support/expectations.ts';
import { IN_PLACE, kubeUpCluster, NEW, nodeCluster } from '../support/harness.ts';
import { MASTER } from '../support/views.ts';

const eventsOn = (box, node) =>
  box.cluster.list('events').filter(({ involvedObject }) => involvedObject.name === node);
const reasonsOn = (box, node) =>
  eventsOn(box, node)
    .map(({ reason }) => reason)
    .sort();

test('a master and a node each get two Events, and a failure gets a warning with no hook output', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const [node] = box.vmNames();
  await box.upgrade({}, { env: { USER: 'alice' } });
  expect(reasonsOn(box, MASTER)).toEqual(['KuberollReplaced', 'KuberollReplacing']);
  expect(eventsOn(box, MASTER)[0].message).toMatch(
    new RegExp(`^kuberoll upgrade, run by alice@.* ${NEW}\\.$`),
  );

  box.configure({ upgrade: { hooks: { preDrain: 'echo hunter2; exit 1' } } });
  await expect(box.upgrade({ only: 'nodes', ...IN_PLACE })).rejects.toThrow('hunter2');
  expect(eventsOn(box, node).filter(({ type }) => type === 'Warning')).toMatchObject([
    {
      reason: 'KuberollStopped',
      message: expect.stringMatching(/The preDrain hook for \S+ ended with 1\.$/),
    },
  ]);

  box.configure({ upgrade: { hooks: { preDrain: 'true' } } });
  await box.upgrade({ only: 'nodes' });
  expect(reasonsOn(box, node)).toEqual([
    'KuberollRemoved',
    'KuberollRemoving',
    'KuberollReplacing',
    'KuberollStopped',
  ]);
});

test('without the right to create Events, a roll asks once, warns once and goes on', async () => {
  const box = await nodeCluster({ nodes: 2 });
  box.fault({ match: /^POST \S+\/events/, status: 403 });

  await box.upgrade(IN_PLACE);

  expectRolled(box, { size: 2 });
  expect(box.requests.filter(({ path }) => path.endsWith('/events'))).toHaveLength(1);
  expect(box.findings().filter(({ code }) => code === 'no-events')).toHaveLength(1);
});
