// These judge by the sandbox's own state, never by what the product says of itself.
import { isReady } from '../sandbox/kubernetes/support/objects.ts';
import { NEW } from './harness.ts';
import { rollAnnotationsOn } from './views.ts';

export const codesOf = ({ findings }, severity = 'error') =>
  findings.filter((finding) => finding.severity === severity).map(({ code }) => code);

/** The errors that `attempt` is refused with, as `code: message`. It must not have written anything. */
export async function refusals(box, attempt) {
  const before = box.writes().length;
  const error = await attempt().then(
    () => Promise.reject(new Error('It was not refused.')),
    (failure) => failure,
  );
  expect(box.writes().slice(before)).toEqual([]);
  const findings = error.findings?.filter(({ severity }) => severity === 'error') ?? [error];
  return findings.map(({ code, message }) => `${code}: ${message}`);
}

/** Every node is Ready, nothing of ours is left on one, and no workload was hurt on the way. */
export function expectNodesHealthy(box, { size, stillCordoned = [] }) {
  const groups = box.list('instanceGroupManagers');
  expect(groups.reduce((total, { targetSize }) => total + targetSize, 0)).toBe(size);
  expect(box.nodes().map(isReady)).toEqual(Array.from({ length: size }, () => true));
  expect(box.nodes().flatMap(rollAnnotationsOn)).toEqual([]);
  expect(box.cordoned()).toEqual(stillCordoned);
  expect(box.ledger()).toMatchObject({ brokenBudgets: [], killedPods: [], attachedAtDeath: [] });
}

/** Every node runs `version`, each after exactly one boot. */
export function expectRolled(box, { size = 3, version = NEW, stillCordoned = [] } = {}) {
  expectNodesHealthy(box, { size, stillCordoned });
  expect(new Set(box.nodeVersions())).toEqual(new Set([version]));
  expect(Object.values(box.bootCounts())).toEqual(Array.from({ length: size }, () => 1));
}

export function expectWithinLimits(box, { size, maxSurge, maxUnavailable }) {
  expect(box.ledger().leastAvailable).toBeGreaterThanOrEqual(size - maxUnavailable);
  expect(box.peakVms()).toBeLessThanOrEqual(size + maxSurge);
}

/** Every master serves at `version`, etcd never lost its quorum, and nothing of ours is left. */
export function expectMastersHealthy(box, version) {
  expect(box.masterVersions()).toEqual(box.masters().map(() => version));
  expect(box.cluster.etcd.members.filter(({ isRunning }) => !isRunning)).toEqual([]);
  expect(box.ledger()).toMatchObject({ quorumLost: [], brokenBudgets: [] });
  expect(box.cluster.list('nodes').flatMap(rollAnnotationsOn)).toEqual([]);
}
