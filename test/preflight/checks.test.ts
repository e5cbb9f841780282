// The checks that need only an Impact and a few facts, with no sandbox.
import { DAY, HOUR } from '../../src/core/duration.ts';
import { errorsIn } from '../../src/core/findings.ts';
import { checkPdbs } from '../../src/preflight/pdbs.ts';
import { checkExpiry } from '../../src/preflight/expiry.ts';
import { checkQuotas } from '../../src/preflight/machines.ts';
import { checkDowngrade, checkKubeletSkew, checkMinorSkip } from '../../src/preflight/versions.ts';
import { budget } from '../sandbox/kubernetes/support/objects.ts';
import { clusterOf, expectFindings, node, podOn } from './support.ts';

describe('versions', () => {
  const [V31, V32, V33, V34, V35] = ['v1.31.0', 'v1.32.3', 'v1.33.4', 'v1.34.3', 'v1.35.0'];
  const masters = (from, to, isRollback = false) => ({ role: 'master', from, to, isRollback, nodes: [] });
  const nodes = (from, to) => ({ role: 'node', name: 'pool', from, to, nodes: [node('a')] });

  test.each([
    ['masters, then nodes, go up', V33, V33, [masters(V33, V34), nodes(V33, V34)], []],
    ['nodes go up first', V33, V33, [nodes(V33, V34), masters(V33, V34)], [/newer than the master/]],
    ['nodes, then masters, go down', V34, V34, [nodes(V34, V33), masters(V34, V33)], []],
    ['masters go down first', V34, V34, [masters(V34, V33), nodes(V34, V33)], [/older than a\./]],
    ['masters go down a patch', V34, V34, [masters(V34, 'v1.34.1')], []],
    ['kubelets end three minors behind', V33, V31, [masters(V33, V34)], []],
    ['kubelets end four behind', V34, V31, [masters(V34, V35)], [/too far ahead of a/]],
    ['nodes go four behind', V35, V32, [nodes(V32, V31)], [/more than 3 minor versions/]],
    ['old kubelets end three behind', 'v1.5.0', 'v1.3.10', [masters('v1.5.0', 'v1.6.0')], [/too far/]],
  ])('kubelet skew, where %s', (_, version, kubelet, versions, expected) => {
    const kubernetes = { version, nodes: { all: () => [node('a', { version: kubelet })] } };
    return expectFindings(checkKubeletSkew, { versions, nodes: { kubernetes } }, clusterOf({}), expected);
  });

  test('the oldest of several API servers counts, whichever answered', () => {
    const all = () => [node('kubernetes-master', { version: V34 }), node('kubernetes-master-001')];
    const impact = { versions: [nodes(V33, V34)], nodes: { kubernetes: { version: V34, nodes: { all } } } };
    return expectFindings(checkKubeletSkew, impact, clusterOf({}), [/newer than the master's v1.33.4/]);
  });

  test.each([
    [checkMinorSkip, masters(V33, V34), []],
    [checkMinorSkip, masters(V31, V34), [/skip 1.32 and 1.33/]],
    [checkMinorSkip, masters(undefined, V34), [/not known/]],
    [checkMinorSkip, nodes(V31, V34), []],
    [checkDowngrade, nodes(V34, 'v1.34.1'), [/down from v1.34.3 to v1.34.1/]],
    [checkDowngrade, nodes('v1.34.0-rc.1', 'v1.34.0'), []],
    [checkDowngrade, masters(V34, V33, true), []],
  ])('%p of %j', (check, step, expected) => expectFindings(check, { versions: [step] }, {}, expected));
});

describe('PodDisruptionBudgets', () => {
  const drain = { node: node('a'), role: 'node' };
  const [NEVER, NOT_NOW] = [
    /^error: .* can never allow default\/web-0 /,
    /^warning: .* no eviction just now/,
  ];
  const pdb = (rule, status, name = 'web') => ({
    ...budget('web', rule),
    metadata: { name, namespace: 'default' },
    status: { expectedPods: 2, ...status },
  });
  const web = (options) => [podOn('a', 'web-0', options), podOn('b', 'web-1', options)];
  const syncFailed = (message) => ({ expectedPods: 0, conditions: [{ reason: 'SyncFailed', message }] });
  const STRICT = { maxUnavailable: 0 };
  const UNREADY = { status: { conditions: [] } };

  test.each([
    [{ minAvailable: 1 }, {}, {}, []],
    [{ minAvailable: 2 }, {}, {}, [NEVER]],
    [{ minAvailable: '51%' }, {}, {}, [NEVER]],
    [{ maxUnavailable: '1%' }, {}, {}, []],
    [{ maxUnavailable: '0%' }, {}, {}, [NEVER]],
    [{ maxUnavailable: 1 }, { currentHealthy: 1, desiredHealthy: 1 }, {}, [NOT_NOW]],
    [{ maxUnavailable: 1 }, { expectedPods: 0 }, { owner: 'Job' }, [/no controller says how many/]],
    [
      { maxUnavailable: 1 },
      syncFailed('no scale subresource'),
      { owner: 'Guest' },
      [/^error: .*SyncFailed .no scale/],
    ],
    [{ maxUnavailable: 1 }, syncFailed('found no controllers for pod'), {}, [NOT_NOW]],
    [{ minAvailable: 2 }, {}, { owner: 'Database' }, [NEVER]],
    [STRICT, {}, { owner: 'DaemonSet' }, []],
    [STRICT, {}, { status: { phase: 'Pending' } }, []],
    [STRICT, {}, { status: { phase: 'Succeeded' } }, []],
    [STRICT, {}, { app: 'other' }, []],
    [STRICT, {}, UNREADY, [NEVER]],
    [{ ...STRICT, unhealthyPodEvictionPolicy: 'AlwaysAllow' }, {}, UNREADY, []],
    [{ ...STRICT, selector: {} }, {}, { app: 'other' }, [NEVER]],
  ])('%j with the status %j, over two pods with %j', (rule, status, options, expected) => {
    const cluster = clusterOf({ pods: web(options), pdbs: [pdb(rule, status)] });
    return expectFindings(checkPdbs, { drains: [drain] }, cluster, expected);
  });

  test.each([
    ['an operator has a standby', 'Database', 'Database', NOT_NOW],
    ['it has none', 'Database', 'ReplicaSet', NEVER],
    ['the other pod is of another Deployment', 'ReplicaSet', 'ReplicaSet', NEVER],
  ])('one on a primary, where %s', (_, owner, other, expected) => {
    const pods = [podOn('a', 'web-0', { owner }), podOn('b', 'standby', { app: 'standby', owner: other })];
    const cluster = clusterOf({ pods, pdbs: [pdb({ minAvailable: 1 }, { expectedPods: 1 })] });
    return expectFindings(checkPdbs, { drains: [drain] }, cluster, [expected]);
  });

  test('does not refuse the rollback of pods that are not Ready', () => {
    const cluster = clusterOf({ pods: web(UNREADY), pdbs: [pdb(STRICT)] });
    return expectFindings(checkPdbs, { drains: [drain], nodes: { kind: 'rollback' } }, cluster, []);
  });

  test('two over one pod block it, though each would allow its eviction', () => {
    const pdbs = ['one', 'two'].map((name) => pdb({ minAvailable: 1 }, {}, name));
    return expectFindings(checkPdbs, { drains: [drain] }, clusterOf({ pods: web(), pdbs }), [
      /^error: .*default\/one and default\/two select the same pods/,
    ]);
  });

  test.each([
    [{ settings: { onBlocked: 'defer' } }, /^warning/],
    [{ isPermanent: true }, NEVER],
    [{ role: 'master' }, NEVER],
  ])('only a node of a roll can be deferred: %j', (kind, expected) => {
    const cluster = clusterOf({ pods: web(), pdbs: [pdb(STRICT)], upgrade: { onBlocked: 'defer' } });
    return expectFindings(checkPdbs, { drains: [{ ...drain, ...kind }] }, cluster, [expected]);
  });
});

describe('quota', () => {
  const vms = (count, machineType, former, more) => ({
    zones: ['us-central1-b'],
    count,
    properties: { machineType, ...more },
    replaces: former && { machineType: former },
  });
  const SPOT = { scheduling: { provisioningModel: 'SPOT' } };
  const SSD = { disks: [{ initializeParams: { diskType: 'pd-balanced', diskSizeGb: '100' } }] };

  test.each([
    ['new VMs that just fit', [vms(2, 'e2-standard-2')], { CPUS: 4 }, []],
    ['two sets, added up', [vms(2, 'e2-standard-2'), vms(1, 'n1-standard-1')], { CPUS: 4 }, [/5 more .* 4/]],
    ['replacements of one size', [vms(9, 'e2-standard-2', 'e2-standard-2')], { CPUS: 0 }, []],
    ['larger replacements', [vms(3, 'e2-standard-4', 'e2-standard-2')], { CPUS: 5 }, [/6 more of the CPUS/]],
    ['another family', [vms(1, 'n2-standard-8', 'e2-standard-8')], { N2_CPUS: 4 }, [/8 more of the N2_CPUS/]],
    ['Spot VMs', [vms(1, 'e2-standard-4', '', SPOT)], { CPUS: 0, PREEMPTIBLE_CPUS: 4 }, []],
    ['balanced disks', [vms(3, 'e2-standard-2', '', SSD)], { SSD_TOTAL_GB: 250 }, [/300 more of the SSD/]],
    ['quotas that cannot be read', [vms(999, 'e2-standard-32')], {}, []],
  ])('%s', (_, creates, left, expected) => {
    const quotas = Object.entries(left).map(([metric, some]) => [metric, { limit: some + 10, usage: 10 }]);
    const cluster = {
      quotas: async () => new Map(quotas),
      machineType: async (__, name) => ({ guestCpus: Number(name.split('-').pop()) }),
    };
    const refusals = async (...args) => errorsIn(await checkQuotas(...args));
    return expectFindings(refusals, { creates }, cluster, expected);
  });
});

describe('expiry, in a roll of two hours', () => {
  const NOW = Date.parse('2026-01-01T00:00:00Z');
  const holding = (access) => ({
    clock: { now: () => NOW },
    kube: { access: async () => ({ context: 'ours', tls: {}, headers: {}, ...access }) },
  });
  const tokenFor = (ms) => {
    const claims = Buffer.from(JSON.stringify({ exp: (NOW + ms) / 1000 })).toString('base64url');
    return { headers: { Authorization: `Bearer header.${claims}.signature` } };
  };

  test.each([
    ['a token that has expired', tokenFor(-HOUR), [/^error: The token .* expired at 2025-12-31T23:00:00Z/]],
    ['one that ends in mid-roll', tokenFor(HOUR), [/^error: .* the roll may take 2h/]],
    ['one that ends soon after', tokenFor(DAY), [/^warning/]],
    ['one that lasts', tokenFor(31 * DAY), []],
    ['one that a plugin renews', { ...tokenFor(HOUR), renewable: true }, []],
    ['one that names no end', { headers: { Authorization: 'Bearer opaque' } }, []],
  ])('%s', (_, access, expected) =>
    expectFindings(checkExpiry, { durationMs: 2 * HOUR }, holding(access), expected),
  );

  test("a template's join token is reported once, however many groups share it", () => {
    const boot = { expiries: (_, name) => [{ what: `The join token of ${name}`, at: 0 }] };
    const creates = ['one', 'two'].map((group) => ({ name: 'template', group, boot }));
    return expectFindings(checkExpiry, { creates, durationMs: HOUR }, holding(), [
      /^error: The join token of template has expired or was deleted/,
    ]);
  });
});
