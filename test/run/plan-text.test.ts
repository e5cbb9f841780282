import { formatReview } from '../../src/cli/roll/plan-view.ts';
import { NEW, ownCluster } from '../support/harness.ts';

test('a plan shows each change by its key in cluster.yaml, and no secret', async () => {
  const pool = { name: 'minion', count: 1, nodeLabels: { team: 'db', old: 'x' } };
  const box = await ownCluster(1, { nodePools: [pool] });
  box.publishImage('ubuntu-os-cloud', 'ubuntu-2404-lts-amd64', 'ubuntu-newer');
  const extraArgs = Object.entries({
    'event-ttl': '2h',
    'token-auth-file': 'hunter2',
    'oidc-issuer-url': 'https://me:hunter2@idp/',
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
      '+ kubeadm.cluster.apiServer.extraArgs.token-auth-file: (hidden)',
      expect.stringMatching(/^\+ addons\.db: \d+ bytes$/),
      expect.stringMatching(/^\+ steps\.after: \d+ bytes$/),
      expect.stringMatching(/^notice \[newer-image\] .* ubuntu-newer\.$/),
      expect.stringMatching(/^metadata fits/),
      expect.stringMatching(/^Allow about 20m/),
    ]),
  );
  expect(text).not.toMatch(/kuberoll-boot|node-labels|HEADROOM/);
});
