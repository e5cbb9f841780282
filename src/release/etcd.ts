import { compareVersions, minorOf } from './version.ts';

// Which etcd a release of Kubernetes can use, and the way from one minor version of etcd to the next.

interface Floor {
  /** The first minor version of Kubernetes with this need. */
  since: number;
  etcd: string;
  /** It is kubeadm's need, and not the API server's. */
  isKubeadm?: boolean;
}

const FLOORS: Floor[] = [
  // The API server dropped the etcd 2 API.
  { since: 13, etcd: '3.0' },
  // kubeadm always gives etcd --feature-gates, which 3.5 rejects (kubernetes/kubernetes#135701).
  { since: 36, etcd: '3.6', isKubeadm: true },
];

interface Way {
  /** From an older patch release, the new minor does not start. */
  required?: string;
  /** The image tag of the patch release from which etcd's own upgrade guide starts. */
  advised: string;
}

/** By the minor version that is reached. */
export const WAYS: Record<string, Way | undefined> = {
  // Before 3.5.20, a member that joined as a learner comes back as one.
  '3.6': { required: '3.5.20', advised: '3.5.26-0' },
  '3.7': { advised: '3.6.11-0' },
};

/**
 * What masters run at a minor version of Kubernetes whose own etcd is withheld, so that they can take that one later.
 * Those before 1.37 were released without one, and people have mirrored their images.
 */
export const STOPOVERS: Record<number, string | undefined> = { 37: WAYS['3.7']?.advised };

const releaseOf = (tag: string) => /\d+\.\d+(\.\d+)?/.exec(tag)?.[0] ?? tag;
export const seriesOf = (tag: string) => releaseOf(tag).split('.').slice(0, 2).join('.');
export const isOlder = (one: string, other: string) => compareVersions(releaseOf(one), releaseOf(other)) < 0;

export function nextSeries(tag: string): string {
  const [major, minor] = seriesOf(tag).split('.').map(Number);
  return major === 2 && minor === 3 ? '3.0' : `${major}.${Number(minor) + 1}`;
}

/** The oldest minor version of etcd that this release starts with. */
export function oldestEtcdFor(kubernetes: string, isKubeadm = false): string | undefined {
  return FLOORS.findLast((floor) => floor.since <= minorOf(kubernetes) && (isKubeadm || !floor.isKubeadm))
    ?.etcd;
}

/** The first image of 3.6 that has etcdutl. The etcdctl of 3.6 no longer restores (kubernetes/kubernetes#132864). */
export const FIRST_TO_RESTORE = '3.6.5-0';

export const canRestore = (tag: string) => seriesOf(tag) !== '3.6' || !isOlder(tag, FIRST_TO_RESTORE);
