import { kuberoll } from '../support/cli.ts';
import { expectNodesHealthy, refusals } from '../support/expectations.ts';
import { NEW, OLD, project } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION } from '../support/views.ts';

const [SAVE, PLAN] = [{ dryRun: true, out: 'plan.json' }, { plan: 'plan.json' }];
const pool = (name, more = {}) => ({ name, count: 1, ...more });

test('`apply` carries out a saved plan through a stop, from no cluster to three masters and a new pool', async () => {
  const box = await project({ nodePools: [pool('minion'), pool('old')] });
  await expect(box.apply({ out: 'plan.json' })).rejects.toMatchObject({ code: 'bad-flags' });
  await box.apply(SAVE);
  await interruptAfter(box, CREATION, (runtime) => box.apply(PLAN, runtime));
  await box.settled();
  expect((await box.apply(PLAN)).status).toBe('done');

  box.configure({
    masters: { count: 3 },
    nodePools: [pool('minion', { nodeLabels: { team: 'web' } }), pool('more')],
  });
  const args = ['apply', '--dry-run', '--prune', '--detailed-exitcode', '--out', 'plan.json'];
  expect(await kuberoll(args, { env: box.env, cwd: box.cwd })).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(
      /^Cluster .*\nNothing stands in the way.*\+ nodeLabels\.team: web.*apply --plan plan\.json/s,
    ),
  });

  const rule = box
    .list('firewalls')
    .find(({ sourceRanges }) => sourceRanges && !sourceRanges.includes('0.0.0.0/0'));
  const { sourceRanges } = rule;
  rule.sourceRanges = ['0.0.0.0/0'];
  expect(await refusals(box, () => box.apply(PLAN))).toEqual([
    expect.stringMatching(`^plan-stale: .*${rule.name}`),
  ]);
  rule.sourceRanges = sourceRanges;

  await interruptAfter(box, CREATION, (runtime) => box.apply(PLAN, runtime));
  await box.settled();
  expect((await box.apply(PLAN)).status).toBe('done');
  expect(box.masterVersions()).toEqual([OLD, OLD, OLD]);
  expect(box.namesOf('instanceGroupManagers')).toEqual(['kubernetes-minion-group', 'kubernetes-more-group']);
  expect(await box.apply({ dryRun: true })).toMatchObject({ changed: false, plan: { changed: false } });
}, 400_000);

test('`apply --chain` upgrades what exists, is resumed, and adds a pool at the last version', async () => {
  const box = await project({ version: 'v1.32.3', nodePools: [pool('minion')] });
  await box.apply({ chain: true });
  box.configure({ version: NEW, nodePools: [pool('minion'), pool('more')] });
  box.clearHistory();
  expect((await box.apply({ chain: true, dryRun: true })).plan).toMatchObject({
    chain: [{ only: 'masters', version: 'v1.33.5' }],
    changes: expect.arrayContaining([expect.objectContaining({ name: 'kubernetes-more-group' })]),
  });

  await interruptAfter(box, CREATION, (runtime) => box.apply({ chain: true }, runtime));
  await box.settled();
  expect((await box.apply({ chain: true })).status).toBe('done');

  expect([box.masterVersions(), box.nodeVersions()]).toEqual([[NEW], [NEW, NEW]]);
  expectNodesHealthy(box, { size: 2 });
  expect(await box.apply({ dryRun: true })).toMatchObject({ changed: false });
});
