import { PODS } from '../support/bench.ts';
import { eventually } from '../support/client.ts';
import { budget, eviction, pod, webhook } from '../support/objects.ts';

/** Webhooks whose Service does not exist, and controllers that Kubernetes does not know. */
export function admissionCases(bench) {
  const FAILED = {
    status: 500,
    body: { message: expect.stringContaining('failed calling webhook "gate.example.com"') },
  };
  const tryToCreate = (app) => bench.api.post(`${PODS}?dryRun=All`, pod(app));
  const isRefused = (attempt) => eventually(async () => expect(await attempt()).toMatchObject(FAILED));

  test('a webhook that fails closed refuses the pods that it selects, while it is away', async () => {
    const objectSelector = { matchLabels: { app: 'web' } };
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } };
    await bench.create(
      webhook('open', { failurePolicy: 'Ignore' }),
      webhook('far', { namespaceSelector }),
      webhook('gate', { objectSelector, resources: ['*'] }),
    );
    await isRefused(() => tryToCreate('web'));
    expect((await tryToCreate('db')).status).toBe(201);
  });

  test('one for evictions refuses those alone', async () => {
    await bench.create(pod('a'), webhook('gate', { resources: ['pods/eviction'] }));
    await isRefused(() => bench.api.post(`${PODS}/a/eviction?dryRun=All`, eviction('a')));
    expect((await tryToCreate('db')).status).toBe(201);
  });

  test('a budget that needs the scale of an unknown controller fails to sync', async () => {
    const guest = pod('guest');
    guest.metadata.ownerReferences = [
      { apiVersion: 'example.dev/v1', kind: 'Guest', name: 'a', uid: 'a', controller: true },
    ];
    await bench.create(guest, budget('guest', { maxUnavailable: 1 }));
    await bench.budgetShows('guest', { disruptionsAllowed: 0, conditions: [{ reason: 'SyncFailed' }] });
  });
}
