// The adversary accepts a run that stops safely. A preemption alone must not even stop it.
import { expectNodesHealthy } from '../support/expectations.ts';
import { harness, IN_PLACE, OLD, SURGE, web } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';

const cases = ['kuberoll', 'kube-up-2026'].flatMap((madeBy) =>
  [IN_PLACE, SURGE].flatMap((limits) =>
    [0.1, 1, 2.5, 5].flatMap((seconds) => [0, -1].map((which) => ({ madeBy, limits, seconds, which }))),
  ),
);

test.each(cases)(
  'a roll of $madeBy nodes with $limits outlasts the preemption of VM $which after $seconds s',
  async ({ madeBy, limits, seconds, which }) => {
    const box = await harness({
      cluster: { madeBy, version: OLD, nodes: 3 },
      manifests: web(),
      bootSeconds: 2,
    });
    let preempted;
    const preempt = () => {
      const running = box
        .members(GROUP)
        .filter(({ name, action }) => action === 'NONE' && box.get('instances', name));
      preempted = running.at(which).name;
      return box.preempt(preempted);
    };
    box.after(/resize|recreateInstances/, () => void box.clock.sleep(seconds * 1000).then(preempt));

    const { status } = await box.upgrade(
      { only: 'nodes', ...limits },
      { env: { NODE_SIZE: 'e2-standard-4' } },
    );

    expect([status, box.vmNames().length, typeof preempted]).toEqual(['done', 3, 'string']);
    for (const name of box.vmNames())
      expect(box.get('instances', name).machineType).toMatch(/e2-standard-4$/);
    expectNodesHealthy(box, { size: 3 });
    await box.close();
  },
);
