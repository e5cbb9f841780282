import { DAY, HOUR, MINUTE } from '../../src/core/duration.ts';
import { project } from '../support/harness.ts';
import { BUCKET } from '../support/views.ts';

const ONE_NODE = [{ name: 'minion', count: 1 }];
const scheduled = async (box) => (await box.etcdBackups()).filter(({ reason }) => reason === 'schedule');
const later = (box, ms) => ({ clock: { ...box.clock, now: () => box.clock.now() + ms } });
const warningsOf = (box, runtime) =>
  Promise.all([box.status({}, runtime), box.validate({}, runtime)]).then(([status, validation]) => {
    expect(validation.warnings).toEqual(status.warnings);
    return status.warnings.map(({ code, message }) => `${code}: ${message}`);
  });

test("the masters' backups are listed and restored, and only the masters delete them", async () => {
  const box = await project({ nodePools: ONE_NODE, etcd: { schedule: '1m', keep: 2 } });
  await box.up();
  await box.clock.sleep(3 * MINUTE);
  const [oldest] = await scheduled(box);
  box.cluster.apply([{ kind: 'ConfigMap', metadata: { name: 'later' } }]);

  box.configure({ etcd: { schedule: '1m', keep: 1 } });
  expect((await box.etcdSnapshot()).deleted).toEqual([]);
  expect(await scheduled(box)).toHaveLength(2);

  await box.etcdRestore({ backup: oldest.name });
  expect(box.cluster.get('configmaps', 'later')).toBeUndefined();
  await box.clock.sleep(3 * MINUTE);
  expect((await scheduled(box)).map(({ name }) => name)).toEqual([
    oldest.name,
    expect.anything(),
    expect.anything(),
  ]);
  expect(await warningsOf(box)).toEqual([]);

  await box.down();
  expect(box.buckets.get(BUCKET).policy.bindings.filter(({ condition }) => condition)).toEqual([]);
  const kept = box.objectNames().filter((name) => name.endsWith('.db'));
  expect(kept).toContain(`kubernetes/etcd/${oldest.name}.db`);

  // A new cluster of the same name does not expire them.
  await box.up();
  await box.clock.sleep(4 * MINUTE);
  expect(box.objectNames()).toEqual(expect.arrayContaining(kept));
});

test('`apply` turns the schedule on, an upgrade keeps it, and one that is overdue is warned of', async () => {
  const box = await project({ nodePools: ONE_NODE });
  await box.up();
  box.configure({ etcd: { schedule: '1h' } });
  expect((await box.plan()).findings).toContainEqual(
    expect.objectContaining({ code: 'not-applied', message: expect.stringContaining('etcd.schedule') }),
  );
  const { plan, nodes } = await box.apply();
  expect([plan.templates[0].edits, nodes.replaced]).toEqual([
    [
      { what: 'etcd.schedule', to: '1h' },
      { what: 'etcd.keep', to: '5' },
    ],
    [],
  ]);
  box.configure({ etcd: {} });
  await box.upgrade({ only: 'masters', version: 'v1.34.3' });
  await box.until(async () => (await scheduled(box)).length > 0);

  expect(await warningsOf(box, later(box, HOUR))).toEqual([]);
  expect(await warningsOf(box, later(box, 2 * HOUR))).toEqual([
    expect.stringMatching(/^backup-overdue: .* every 1h, but the newest, scheduled-\S+, is 2h/),
  ]);
  for (const name of box.objectNames())
    if (name.includes('scheduled')) box.buckets.get(BUCKET).objects.delete(name);
  expect(await warningsOf(box, later(box, 2 * HOUR))).toEqual([
    expect.stringContaining('there has been none'),
  ]);
});

test("each master's certificate, and the kubeconfig's, is warned of near its end", async () => {
  const box = await project({ nodePools: ONE_NODE, masters: { count: 3 } });
  await box.up();
  expect(await warningsOf(box, later(box, 300 * DAY))).toEqual([]);
  expect(await warningsOf(box, later(box, 350 * DAY))).toEqual([
    expect.stringMatching(/^expiry: The client certificate/),
    ...box.masters().map(({ name }) => expect.stringContaining(`API server certificate of ${name} expires`)),
  ]);
});
