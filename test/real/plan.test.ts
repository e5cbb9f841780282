// What `plan` says of a random cluster, against what the real scheduler and disruption controller then do to its roll.
// KUBEROLL_SEED is the first seed and KUBEROLL_RUNS their number. KUBEROLL_RESULTS names a file to add each result to.
import { appendFileSync } from 'node:fs';
import { samplesOf } from '../../src/core/metrics.ts';
import { judgeSize } from '../../src/preflight/etcd-quota.ts';
import { NEW } from '../support/harness.ts';
import { startControlPlane } from './support/control-plane.ts';
import { randomCluster } from './support/random-cluster.ts';
import { trial } from './support/trial.ts';

const NO_HEADROOM = /would have no node to go to when evicted|out at once, the others lack/;

const { KUBEROLL_SEED, KUBEROLL_RUNS, KUBEROLL_RESULTS } = process.env;
const seeds = Array.from({ length: Number(KUBEROLL_RUNS ?? 5) }, (_, at) => Number(KUBEROLL_SEED ?? 1) + at);

describe('against a real control plane', () => {
  let plane;
  beforeAll(async () => void (plane = await startControlPlane(NEW)));
  afterAll(() => plane.close());

  test("real etcd's metrics give its size and its quota", async () => {
    const metrics = await (await fetch(`${plane.etcdUrl}/metrics`)).text();
    expect(judgeSize('etcd', metrics)).toEqual([]);
    const full = metrics.replace(/^(etcd_mvcc_db_total_size_in_bytes) .*/m, '$1 2e+09');
    expect(judgeSize('etcd', full)).toMatchObject([
      {
        message: expect.stringContaining('of its quota of 2,048 MiB'),
        remedy: expect.stringMatching(/leave about \d MiB/),
      },
    ]);
  });

  test('a real API server counts the requests for a deprecated API', async () => {
    await plane.api.get('/api/v1/componentstatuses');
    expect(samplesOf(await plane.api.read('/metrics'), 'apiserver_requested_deprecated_apis')).toContainEqual(
      {
        labels: {
          group: '',
          version: 'v1',
          resource: 'componentstatuses',
          subresource: '',
          removed_release: '',
        },
        value: 1,
      },
    );
  });

  test.each(seeds)('the plan is right about cluster %i', async (seed) => {
    const result = await trial(plane, seed, randomCluster(seed));
    if (KUBEROLL_RESULTS) appendFileSync(KUBEROLL_RESULTS, `${JSON.stringify(result)}\n`);
    // A refusal for lack of headroom says that pods would be unschedulable, and not that the roll would never end.
    const lacksHeadroom = result.findings.some(({ message }) => NO_HEADROOM.test(message));
    expect(result).toMatchObject(
      lacksHeadroom && result.finished ? { hadToWait: true } : { finished: result.ok },
    );
  });
});
