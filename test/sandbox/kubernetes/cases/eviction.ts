import { BUDGETS, PODS } from '../support/bench.ts';
import { eventually } from '../support/client.ts';
import {
  budget,
  daemonSet,
  deployment,
  eviction,
  inPhase,
  NEVER_READY,
  NEVER_STOPS,
  pod,
} from '../support/objects.ts';

export function evictionCases(bench) {
  const evict = (name, more, query = '') =>
    bench.api.post(`${PODS}/${name}/eviction${query}`, eviction(name, more));
  const statusOf = async (...args) => (await evict(...args)).status;

  /** Pods a and b, of which the budget lets `spare` go. Nothing replaces them. */
  async function pair(spare, options = {}) {
    await bench.create(
      pod('a', { app: 'web', ...options }),
      pod('b', { app: 'web' }),
      budget('web', { minAvailable: 2 - spare }),
    );
    await bench.budgetShows('web', { currentHealthy: 2, disruptionsAllowed: spare });
  }

  test('a granted eviction lets the pod stop in its own time', async () => {
    await pair(1, { annotations: NEVER_STOPS });
    expect(await evict('a')).toMatchObject({
      status: 201,
      body: { kind: 'Status', status: 'Success', code: 201 },
    });
    expect((await bench.api.read(`${PODS}/a`)).metadata).toMatchObject({
      deletionTimestamp: expect.any(String),
      deletionGracePeriodSeconds: 30,
    });
    await bench.budgetShows('web', { currentHealthy: 1, expectedPods: 2, disruptionsAllowed: 0 });
    expect(await statusOf('a')).toBe(201);
  });

  test('a spent budget answers 429 with a cause, and no time to wait', async () => {
    await pair(0);
    const { status, headers, body } = await evict('a');
    expect([status, headers['retry-after'], body.reason]).toEqual([429, undefined, 'TooManyRequests']);
    expect(body.details.causes).toEqual([
      {
        reason: 'DisruptionBudget',
        message: 'The disruption budget web needs 2 healthy pods and has 2 currently',
      },
    ]);
  });

  test('a budget that has changed, and is not yet processed, asks for ten seconds', async () => {
    await pair(0);
    await bench.withoutControllers(async () => {
      await bench.api.patch(`${BUDGETS}/web`, { spec: { minAvailable: 0 } });
      expect(await evict('a')).toMatchObject({ status: 429, headers: { 'retry-after': '10' } });
    });
  });

  test('two budgets on one pod answer 500', async () => {
    await pair(1);
    await bench.create(budget('web', { minAvailable: 0 }, 'second'));
    const { status, body } = await evict('a');
    expect([status, body.reason, body.message]).toEqual([
      500,
      undefined,
      expect.stringContaining('more than one PodDisruptionBudget'),
    ]);
  });

  test("another pod's UID answers 409, and still spends the budget", async () => {
    await pair(1);
    expect(await statusOf('a', { deleteOptions: { preconditions: { uid: 'other' } } })).toBe(409);
    await bench.budgetShows('web', {
      currentHealthy: 1,
      disruptionsAllowed: 0,
      disruptedPods: { a: expect.any(String) },
    });
    expect(await statusOf('b')).toBe(429);
  });

  test('a dry run spends nothing', async () => {
    await pair(1);
    expect([
      await statusOf('a', {}, '?dryRun=All'),
      await statusOf('b'),
      await statusOf('a', {}, '?dryRun=All'),
    ]).toEqual([201, 201, 429]);
  });

  test('a missing pod is 404, a wrong name or version 400, and the beta version still works', async () => {
    await pair(2);
    expect(await statusOf('absent')).toBe(404);
    expect(await statusOf('a', { metadata: { name: 'b' } })).toBe(400);
    expect(await statusOf('a', { apiVersion: 'policy/v1alpha1' })).toBe(400);
    expect(await statusOf('a', { apiVersion: 'policy/v1beta1' })).toBe(201);
  });

  test.each(['Pending', 'Succeeded', 'Failed'])('a pod in the phase %s needs no budget', async (phase) => {
    await bench.create(pod('a', { annotations: inPhase(phase) }), budget('a', { minAvailable: 1 }));
    await bench.inPhase('a', phase);
    expect(await statusOf('a')).toBe(201);
  });

  test.each([
    [201, { minAvailable: 1 }],
    [429, { minAvailable: 2 }],
    [201, { minAvailable: 2, unhealthyPodEvictionPolicy: 'AlwaysAllow' }],
  ])('a pod that is not ready, beside one that is, gets %i from %j', async (status, rule) => {
    await bench.create(
      pod('a', { app: 'web', annotations: NEVER_READY }),
      pod('b', { app: 'web' }),
      budget('web', rule),
    );
    await bench.inPhase('a', 'Running');
    await bench.budgetShows('web', { currentHealthy: 1, expectedPods: 2 });
    expect(await statusOf('a')).toBe(status);
  });

  test.each([
    [{ minAvailable: '50%' }, 2, 1],
    [{ maxUnavailable: '50%' }, 1, 2],
    [{ maxUnavailable: 0 }, 3, 0],
  ])('of three replicas, %j wants %i and lets %i go', async (rule, desiredHealthy, disruptionsAllowed) => {
    await bench.create(deployment('web', 3), budget('web', rule));
    await eventually(async () =>
      expect((await bench.api.read(`${BUDGETS}/web`)).status).toMatchObject({
        expectedPods: 3,
        currentHealthy: 3,
        desiredHealthy,
        disruptionsAllowed,
      }),
    );
  });

  test('maxUnavailable never lets go of pods that have no scale', async () => {
    await bench.create(pod('bare'), daemonSet('agent'));
    const [[agent]] = [await bench.ready('agent', 3), await bench.ready('bare', 1)];
    await bench.create(budget('bare', { maxUnavailable: 1 }), budget('agent', { maxUnavailable: 1 }));
    await bench.budgetShows('bare', { expectedPods: 0, currentHealthy: 1, disruptionsAllowed: 0 });
    await bench.budgetShows('agent', { disruptionsAllowed: 0, conditions: [{ reason: 'SyncFailed' }] });
    expect([await statusOf('bare'), await statusOf(agent.metadata.name)]).toEqual([429, 429]);
  });

  test('an empty selector covers every pod, and a missing one none', async () => {
    await bench.create(
      pod('a'),
      budget('all', { selector: {}, minAvailable: 1 }),
      budget('none', { selector: undefined, minAvailable: 1 }),
    );
    await bench.budgetShows('all', { currentHealthy: 1 });
    expect(await statusOf('a')).toBe(429);
  });
}
