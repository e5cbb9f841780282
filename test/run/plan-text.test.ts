import { formatReview } from '../../src/cli/roll/plan-view.ts';
import { configSchema } from '../../src/config/schema.ts';
import { misspeltSettings } from '../../src/preflight/kubeadm-settings.ts';
import { refusals } from '../support/expectations.ts';
import { NEW, ownCluster, project } from '../support/harness.ts';

test('a plan shows each change by its key in cluster.yaml, and no secret', async () => {
  const pool = { name: 'minion', count: 1, nodeLabels: { team: 'db', old: 'x' } };
  const box = await ownCluster(1, { nodePools: [pool] });
  box.publishImage('ubuntu-os-cloud', 'ubuntu-2404-lts-amd64', 'ubuntu-newer');
  const extraArgs = Object.entries({
    'event-ttl': '2h',
    'oidc-client-secret': 'hunter2',
    x: 'https://me:hunter2@idp/',
  });
  box.configure({
    addons: {
      db: 'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData: { password: hunter2 }\n',
    },
    kubeadm: {
      cluster: {
        apiServer: {
          extraArgs: extraArgs.map(([name, value]) => ({ name, value })),
          extraEnvs: [{ name: 'A', value: 'hunter2' }],
        },
      },
      kubelet: { maxPodz: 64 },
    },
    nodePools: [
      {
        ...pool,
        machineType: 'e2-standard-4',
        nodeLabels: { team: 'web' },
        steps: { after: 'echo hunter2' },
      },
    ],
  });

  const plan = await box.plan({ only: undefined });
  const text = formatReview(process.stdout, plan, 'upgrade');

  expect(JSON.stringify(plan)).not.toContain('hunter2');
  expect(text).toMatch(
    /^Cluster .*\nNothing stands in the way\. Mind 1 warning\.\n\nwarning .*maxPodz.*\n {2}Did you mean maxPods\?/,
  );
  expect(text.split('\n').map((line) => line.trim())).toEqual(
    expect.arrayContaining([
      `~ version: v1.33.4 → ${NEW}`,
      '~ machineType: e2-standard-2 → e2-standard-4',
      '~ nodeLabels.team: db → web',
      '- nodeLabels.old',
      '+ kubeadm.kubelet.maxPodz: 64',
      '+ kubeadm.cluster.apiServer.extraArgs.event-ttl: 2h',
      '+ kubeadm.cluster.apiServer.extraArgs.oidc-client-secret: (hidden)',
      expect.stringMatching(/^\+ addons\.db: \d+ bytes$/),
      expect.stringMatching(/^\+ steps\.after: \d+ bytes$/),
      expect.stringMatching(/^notice \[newer-image\] .* ubuntu-newer\.$/),
      expect.stringMatching(/^metadata fits/),
      expect.stringMatching(/^Allow about 20m/),
    ]),
  );
  expect(text).not.toMatch(/kuberoll-boot|node-labels|HEADROOM/);
});

describe('kubeadm settings', () => {
  const found = (config, version = NEW) =>
    misspeltSettings(configSchema.parse(config), version).map(
      ({ severity, message, remedy }) =>
        `${severity} ${message.split(' ')[0]} ${remedy.split(' ', 4).join(' ')}`,
    );

  test('are found misspelt at any depth, but not where the user names the keys', () => {
    const kubeadm = {
      cluster: { apiServer: { extraArgs: [{ nmae: 'a', value: 'b' }] }, featureGates: { Anything: true } },
      kubeProxy: { ipvs: { strictArp: true }, constructor: 1 },
      kubelet: { evictionHard: { 'memory.available': '1Gi' }, memorySwap: { swapBehavior: 'NoSwap' } },
    };
    expect(found({ kubeadm, nodePools: [{ name: 'a', kubeadm: { kubelet: { max_pods: 1 } } }] })).toEqual([
      'warning kubeadm.cluster.apiServer.extraArgs[0].nmae Did you mean name?',
      'warning kubeadm.kubeProxy.ipvs.strictArp Did you mean strictARP?',
      'warning kubeadm.kubeProxy.constructor Check its spelling and',
      'warning nodePools[0].kubeadm.kubelet.max_pods Did you mean maxPods?',
    ]);
  });

  test('refuse only for a flag that is surely misspelt', () => {
    const kubeadm = { kubeletArgs: { 'max-podz': 1, 'some-new-flag': 1, v: 2 } };
    const severities = (version) => found({ kubeadm }, version).map((line) => line.split(' ')[0]);
    expect([severities(NEW), severities('v1.36.3')]).toEqual([
      ['error', 'warning'],
      ['warning', 'warning'],
    ]);
  });

  test('are checked before `up` makes anything', async () => {
    const box = await project({ kubeadm: { kubeletArgs: { 'max-podz': 1 } } });
    expect(await refusals(box, box.up)).toEqual([expect.stringMatching(/^kubeadm-setting: .*max-podz/)]);
  });
});
