import semver from 'semver';
import { KuberollError } from '../core/errors.ts';

const NUMBER = '(?:0|[1-9]\\d*)';
const RELEASE = `v${NUMBER}\\.${NUMBER}\\.${NUMBER}`;
const PRE_RELEASE = `-[a-zA-Z0-9]+\\.${NUMBER}`;
const CI_BUILD = new RegExp(`^${RELEASE}${PRE_RELEASE}\\.${NUMBER}\\+[-0-9a-z]+$`);
// Distributions add a build of their own, as in v1.33.4+k3s1.
const OTHER = new RegExp(`^${RELEASE}(?:${PRE_RELEASE})?(?:\\+[-0-9a-zA-Z.]+)?$`);

export const isCiBuild = (version: string) => CI_BUILD.test(version);
export const isVersion = (text: string) => CI_BUILD.test(text) || OTHER.test(text);

/** A name such as `release/stable`, which the release site turns into a version. */
export const isPublication = (text: string) => /^\w[\w-]*(\/\w[\w.-]*)+$/.test(text);

export function assertVersionForm(text: string): void {
  if (isVersion(text) || isPublication(text)) return;
  const remedy = isVersion(`v${text}`)
    ? `Write it as v${text}.`
    : 'Give a release (v1.33.4, v1.5.0-beta.2), a CI build (v1.6.0-alpha.0.1234+0a1b2c3d) or a publication (release/stable).';
  throw new KuberollError('bad-version', `${JSON.stringify(text)} is not a Kubernetes version.`, { remedy });
}

const parsed = (version: string) =>
  semver.parse(version) ?? semver.coerce(version) ?? new semver.SemVer('0.0.0');

export const minorOf = (version: string) => parsed(version).minor;

/** Negative if `a` is older. Builds (`+…`) have no order. */
export const compareVersions = (a: string, b: string) => parsed(a).compare(parsed(b));

/** Whether something that reports `reported` runs `wanted`. It may add a build that `wanted` leaves open. */
export function runsVersion(reported: string | undefined, wanted: string): boolean {
  return reported === wanted || (!wanted.includes('+') && reported?.split('+')[0] === wanted);
}
