import type { Environment } from '../core/runtime.ts';
import { isCiBuild, isVersion } from './version-form.ts';
import { minorOf } from './version.ts';

const PUBLIC_SITE = 'https://dl.k8s.io';
const PUBLIC_URL =
  /^https:\/\/((cdn\.)?dl\.k8s\.io|storage\.googleapis\.com\/(kubernetes|k8s)-release(-\w+)?)\//;

export interface Mirrors {
  env: Environment;
  /** The file mirror, which holds each site under its host's name. */
  downloads?: string;
  /** Whether cluster.yaml asks for that mirror, which then beats one in use. */
  declared: boolean;
}

/** What stands for dl.k8s.io. */
export function siteRoot({ env, downloads, declared }: Mirrors): string {
  const mirror = downloads && `${downloads.replace(/\/+$/, '')}/dl.k8s.io`;
  return (declared && mirror) || env.KUBEROLL_RELEASE_URL?.replace(/\/+$/, '') || mirror || PUBLIC_SITE;
}

/** The version in a download's URL. kube-up's own staging URLs have none. */
export function versionInUrl(url: string): string | undefined {
  return url
    .split(/[/,]/)
    .map((part) => part.replace(/%2B/gi, '+'))
    .findLast(isVersion);
}

/** The folders that hold a release, best first. `inUse` is a live `*_TAR_URL`, whose own mirrors are kept. */
export function releaseFolders(version: string, mirrors: Mirrors, inUse = ''): string[] {
  const channel = isCiBuild(version) ? 'ci' : 'release';
  const root = siteRoot(mirrors);
  const own = inUse.split(',').filter((url) => versionInUrl(url) && !PUBLIC_URL.test(url));
  if (own.length > 0 && !mirrors.declared) {
    const parents = own.map((url) => url.slice(0, url.lastIndexOf('/v1.')));
    return parents.map((parent) => `${parent.replace(/\/(ci|release)$/, `/${channel}`)}/${version}`);
  }
  if (root !== PUBLIC_SITE || channel === 'release') return [`${root}/${channel}/${version}`];
  const bucket = minorOf(version) < 22 ? 'kubernetes-release-dev' : 'k8s-release-dev';
  return [`https://storage.googleapis.com/${bucket}/ci/${version}`];
}
