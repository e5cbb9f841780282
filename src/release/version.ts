import semver from 'semver';

const parsed = (version: string) =>
  semver.parse(version) ?? semver.coerce(version) ?? new semver.SemVer('0.0.0');

export const minorOf = (version: string) => parsed(version).minor;

/** Negative if `a` is older. Builds (`+…`) have no order. */
export const compareVersions = (a: string, b: string) => parsed(a).compare(parsed(b));

/** Whether something that reports `reported` runs `wanted`. It may add a build that `wanted` leaves open. */
export function runsVersion(reported: string | undefined, wanted: string): boolean {
  return reported === wanted || (!wanted.includes('+') && reported?.split('+')[0] === wanted);
}

/** By how many minor versions a kubelet of this version may lag behind its API server. */
export const allowedLag = (kubelet: string) => (minorOf(kubelet) < 25 ? 2 : 3);
