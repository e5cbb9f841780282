import { configSchema } from '../../src/config/schema.ts';
import { badSettings } from '../../src/preflight/kubeadm-settings.ts';
import { refusals } from '../support/expectations.ts';
import { NEW, ownCluster, project } from '../support/harness.ts';

const findings = (config, version = NEW) =>
  badSettings(configSchema.parse(config), { masters: true, pools: ['a'], version });
const found = (config, version) =>
  findings(config, version).map(
    ({ severity, message, remedy }) =>
      `${severity} ${message.split(' ')[0]} ${remedy.split(' ', 4).join(' ')}`,
  );
const flags = (...names) => ({ extraArgs: names.map((name) => ({ name, value: 'x' })) });

test('a field is found misspelt at any depth, but not where the user names the keys', () => {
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

test('only a flag that is surely misspelt is refused', () => {
  const kubeadm = { kubeletArgs: { 'max-podz': 1, 'some-new-flag': 1, v: 2 } };
  const severities = (version) => findings({ kubeadm }, version).map(({ severity }) => severity);
  expect([severities(NEW), severities('v1.36.3')]).toEqual([
    ['error', 'warning'],
    ['warning', 'warning'],
  ]);
});

test('each program of the control plane has its own flags', () => {
  const cluster = {
    apiServer: flags('oidc-isuer-url', '--event-ttl', 'event_ttl', 'insecure-port'),
    controllerManager: flags('node-monitor-grace-period', 'leader-elekt'),
    scheduler: flags('leader-elect', 'oidc-issuer-url'),
  };
  expect(found({ kubeadm: { cluster } })).toEqual([
    'error kubeadm.cluster.apiServer.extraArgs Did you mean oidc-issuer-url?',
    'error kubeadm.cluster.apiServer.extraArgs Did you mean event-ttl?',
    'error kubeadm.cluster.controllerManager.extraArgs Did you mean leader-elect?',
    'warning kubeadm.cluster.scheduler.extraArgs Check its spelling and',
  ]);
});

test('a misspelt admission plugin is refused, and a feature gate that looks misspelt is warned of', () => {
  const extraArgs = [
    { name: 'enable-admission-plugins', value: 'NodeRestriction,AlwaysPullImage' },
    { name: 'feature-gates', value: 'SidecarContainers=true,NewerThanThisList=true' },
  ];
  const kubelet = { featureGates: { ImageVolume: true, MemoryQos: true } };
  expect(found({ kubeadm: { cluster: { apiServer: { extraArgs } }, kubelet } })).toEqual([
    'warning kubeadm.kubelet Did you mean MemoryQoS?',
    'error kubeadm.cluster.apiServer.extraArgs Did you mean AlwaysPullImages?',
  ]);
});

test.each([
  [
    { cluster: { apiServer: { extraArgs: { v: '2' } } } },
    /extraArgs must be a list.*\[\{ name: …, value: … \}\]/,
  ],
  [{ cluster: { apiServer: { extraArgs: ['--v=2'] } } }, /extraArgs\[0\] must be a mapping/],
  [
    { cluster: { scheduler: { extraArgs: [{ name: 'v', value: 2 }] } } },
    /\[0\]\.value must be text.*in quotes/,
  ],
  [{ kubelet: { maxPods: '110' } }, /maxPods must be a whole number.*no quotes/],
  [{ kubelet: { imageMaximumGCAge: '7d' } }, /imageMaximumGCAge must be a duration.*no unit for days/],
  [{ kubelet: { systemReserved: { cpu: 1 } } }, /systemReserved\.cpu must be text/],
  [{ kubelet: { featureGates: { A: 'true' } } }, /featureGates\.A must be true or false/],
  [{ kubeProxy: { nodePortAddresses: 'primary' } }, /nodePortAddresses must be a list/],
])('%j has a value of the wrong type', (kubeadm, expected) => {
  const all = findings({ kubeadm }).map(({ severity, message, remedy }) => [
    severity,
    `${message} ${remedy}`,
  ]);
  expect(all).toEqual([['error', expect.stringMatching(expected)]]);
});

test('they are checked before `up` makes anything', async () => {
  const box = await project({ kubeadm: { kubeletArgs: { 'max-podz': 1 } } });
  expect(await refusals(box, box.up)).toEqual([expect.stringMatching(/^kubeadm-setting: .*max-podz/)]);
});

test('an upgrade is refused only over the settings of the machines that it replaces', async () => {
  const box = await ownCluster();
  const refusedOver = async (only) =>
    (await box.plan({ only, version: undefined })).findings.flatMap(({ code, message }) =>
      code === 'kubeadm-setting' ? message.split(' ')[0] : [],
    );
  box.configure({
    kubeadm: { cluster: { apiServer: flags('event-tll') } },
    nodePools: [{ name: 'minion', count: 1, kubeadm: { kubelet: { maxPods: '8' } } }],
  });

  expect(await refusedOver('masters')).toEqual(['kubeadm.cluster.apiServer.extraArgs']);
  expect(await refusedOver('nodes')).toEqual(['nodePools[0].kubeadm.kubelet.maxPods']);
});
