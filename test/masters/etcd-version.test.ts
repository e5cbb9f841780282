import { decideEtcd } from '../../src/etcd/version.ts';

const ALLOWED = { isAllowed: true };
const KUBEADM_36 = { kubernetes: 'v1.36.3', isKubeadm: true };
const CHOSEN = { chosenBy: '`pins.etcd`' };

test.each([
  ['a newer patch is taken', '3.5.21-0', '3.5.24-0', {}, '3.5.24-0', false],
  ['an older patch is not', '3.5.24-0', '3.5.21-0', {}, '3.5.24-0', false],
  ['unless the user chose it', '3.5.24-0', '3.5.21-0', CHOSEN, '3.5.21-0', false],
  ['a new minor is withheld', '3.5.21-0', '3.6.5-0', {}, '3.5.21-0', false],
  ['and taken when allowed', '3.5.21-0', '3.6.5-0', ALLOWED, '3.6.5-0', true],
  [
    'a release that comes with an older minor leaves it alone',
    '3.6.5-0',
    '3.5.21-0',
    ALLOWED,
    '3.6.5-0',
    false,
  ],
  ['2.3 is followed by 3.0', '2.3.7', '3.0.17', ALLOWED, '3.0.17', true],
  ['an unknown default is withheld', '3.5.21', undefined, {}, '3.5.21', false],
])('%s', (_, running, wanted, more, to, isFinal) => {
  const decision = decideEtcd({ running, wanted, kubernetes: 'v1.34.3', isAllowed: false, ...more });
  expect([decision.to, decision.irreversible !== undefined]).toEqual([to, isFinal]);
  expect(decision.findings.filter(({ severity }) => severity === 'error')).toEqual([]);
});

test.each([
  ['a chosen minor without the flag', '3.5.21-0', '3.6.5-0', CHOSEN, /cannot be undone/],
  ['a chosen downgrade', '3.6.5-0', '3.5.21-0', { ...CHOSEN, ...ALLOWED }, /cannot read its data/],
  ['two minors at once', '3.4.13', '3.6.5', ALLOWED, /one minor version at a time/],
  ['3.6 from an early 3.5', '3.5.16-0', '3.6.5-0', ALLOWED, /before 3.5.20/],
  [
    'an etcd that the target cannot use',
    '2.3.7',
    '3.2.24',
    { kubernetes: 'v1.13.0' },
    /v1.13.0 cannot use etcd 2.3.7/,
  ],
  ['3.5 under kubeadm 1.36', '3.5.24-0', '3.6.8-0', KUBEADM_36, /cannot use etcd 3.5.24-0/],
  ['3.5 pinned under kubeadm 1.36', '3.5.24-0', '3.5.26-0', { ...KUBEADM_36, ...CHOSEN }, /needs 3.6/],
  ['a running etcd that is not known', undefined, '3.6.5', {}, /is not known/],
])('%s is refused', (_, running, wanted, more, message) => {
  const { findings } = decideEtcd({ running, wanted, kubernetes: 'v1.34.3', isAllowed: false, ...more });
  expect(findings).toMatchObject([{ severity: 'error', message: expect.stringMatching(message) }]);
});

test.each([
  ['3.5.24-0', '3.6.5-0', ['pins.etcd: 3.5.26-0']],
  ['3.5.26-0', '3.6.5-0', []],
  ['3.6.8-0', '3.7.0-0', ['pins.etcd: 3.6.11-0']],
])('from %s to %s, a warning names the way: %j', (running, wanted, ways) => {
  const { findings } = decideEtcd({ running, wanted, ...ALLOWED });
  expect(findings).toMatchObject(
    ways.map((way) => ({ severity: 'warning', remedy: expect.stringContaining(way) })),
  );
});
