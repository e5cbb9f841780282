import { failure, KuberollError } from '../core/errors.ts';
import { listed } from '../core/words.ts';

/** The versions of all that boots beside Kubernetes itself. The first three are image tags. */
export interface Pins {
  etcd: string;
  coredns: string;
  pause: string;
  containerd: string;
  runc: string;
  cni: string;
}

const OLDEST_MINOR = 31;
export const NEWEST_VERSION = 'v1.37.2';

// People mirror these, so a row that has been released changes only if it is broken. Its sources:
// - Image tags are kubeadm's own defaults, from the table that minikube generates by running each release's
//   `kubeadm config images list` (kubernetes/minikube, pkg/minikube/constants/constants_kubeadm_images.go).
//   Tests compare 1.33 and 1.34 with the real kubeadm. Those of 1.37 are from lists that its users have printed.
// - containerd is a long-term branch that its support table (containerd/containerd, RELEASES.md) lists for
//   that minor. The table no longer has a row for 1.31, which takes the branch of 1.32, and 1.37 takes that of 1.36.
// - The containerd, runc and CNI releases are the newest of their branches in Kubespray's checksum table
//   (kubernetes-sigs/kubespray, roles/kubespray_defaults/vars/main/checksums.yml).
const CONTAINERD_2_0 = { containerd: '2.0.11', runc: '1.3.6', cni: '1.9.1' };
const CONTAINERD_2_3 = { containerd: '2.3.4', runc: '1.4.3', cni: '1.9.1' };

/** Each row holds from its patch release up to the next row of its minor. */
const TABLE: [minor: number, patch: number, pins: Pins][] = [
  [31, 0, { etcd: '3.5.15-0', coredns: 'v1.11.1', pause: '3.10', ...CONTAINERD_2_0 }],
  [31, 1, { etcd: '3.5.15-0', coredns: 'v1.11.3', pause: '3.10', ...CONTAINERD_2_0 }],
  [31, 14, { etcd: '3.5.24-0', coredns: 'v1.11.3', pause: '3.10', ...CONTAINERD_2_0 }],
  [32, 0, { etcd: '3.5.16-0', coredns: 'v1.11.3', pause: '3.10', ...CONTAINERD_2_0 }],
  [32, 10, { etcd: '3.5.24-0', coredns: 'v1.11.3', pause: '3.10', ...CONTAINERD_2_0 }],
  [33, 0, { etcd: '3.5.21-0', coredns: 'v1.12.0', pause: '3.10', ...CONTAINERD_2_0 }],
  [33, 6, { etcd: '3.5.24-0', coredns: 'v1.12.0', pause: '3.10', ...CONTAINERD_2_0 }],
  // Until 1.34.2 kubeadm's own etcd is 3.6.4-0, whose image cannot restore a snapshot.
  [34, 0, { etcd: '3.6.5-0', coredns: 'v1.12.1', pause: '3.10.1', ...CONTAINERD_2_0 }],
  [35, 0, { etcd: '3.6.6-0', coredns: 'v1.13.1', pause: '3.10.1', ...CONTAINERD_2_3 }],
  [36, 0, { etcd: '3.6.8-0', coredns: 'v1.14.2', pause: '3.10.2', ...CONTAINERD_2_3 }],
  [37, 0, { etcd: '3.7.0-0', coredns: 'v1.14.6', pause: '3.10.2', ...CONTAINERD_2_3 }],
];

const NAMES = ['etcd', 'coredns', 'pause', 'containerd', 'runc', 'cni'] as const;

export function pinsFor(version: string, byHand: Partial<Pins> = {}): Pins {
  const [minor, patch] = minorAndPatch(version);
  const shipped = TABLE.findLast((row) => row[0] === minor && row[1] <= patch)?.[2];
  const missing = NAMES.filter((name) => !byHand[name] && !shipped);
  if (missing.length > 0) throw unpinned(version, missing);

  const chosen = (name: keyof Pins) => byHand[name] ?? shipped?.[name] ?? '';
  const bare = (name: keyof Pins) => chosen(name).replace(/^v/, '');
  return {
    etcd: chosen('etcd'),
    coredns: `v${bare('coredns')}`,
    pause: chosen('pause'),
    containerd: bare('containerd'),
    runc: bare('runc'),
    cni: bare('cni'),
  };
}

export function minorAndPatch(version: string): [number, number] {
  const [, minor, patch] = /^v1\.(\d+)\.(\d+)(?:-[a-z]+\.\d+)?$/.exec(version) ?? [];
  if (Number(minor) >= OLDEST_MINOR) return [Number(minor), Number(patch)];
  throw failure(
    'version-unsupported',
    `kuberoll's own boot scripts need a release of Kubernetes 1.${OLDEST_MINOR} or later, not ${version}.`,
    `Name a full release, such as ${NEWEST_VERSION}.`,
  );
}

function unpinned(version: string, missing: string[]): KuberollError {
  const keys = listed(
    missing.map((name) => `pins.${name}`),
    NAMES.length,
  );
  return failure(
    'version-unpinned',
    `This kuberoll has no pins for ${version}: its newest are for ${NEWEST_VERSION}.`,
    `Update kuberoll, or set ${keys} in cluster.yaml. That release's \`kubeadm config images list\` gives the image tags.`,
  );
}
