import { hashOf, releaseFile } from '../release/files.ts';
import { bootScripts } from '../release/scripts.ts';
import { settingsOf } from '../release/settings.ts';
import { isOld, minorOf } from '../release/versions.ts';
import type { Secrets } from './secrets.ts';

type Values = Record<string, string>;

/** What kube-up knew when it wrote a VM's metadata. */
export interface Origin {
  role: 'master' | 'node';
  distro: 'debian' | 'gci';
  version: string;
  /** Where the tarballs are. */
  folder: string;
  prefix: string;
  project: string;
  zone: string;
  masterAddress: string;
  podRange: string;
  secrets: Secrets;
  /** MASTER_KUBELET_ENABLE_DEBUGGING_HANDLERS. */
  masterDebugging: boolean;
  /** Further settings, which come last. */
  extra: Values;
}

export const TARBALLS = {
  SERVER_BINARY: 'kubernetes-server-linux-amd64.tar.gz',
  SALT: 'kubernetes-salt.tar.gz',
  KUBE_MANIFESTS: 'kubernetes-manifests.tar.gz',
};

function tarballKeys({ version, folder, distro }: Origin): Values {
  const keys: Values = {};
  for (const [name, file] of Object.entries(TARBALLS)) {
    const content = releaseFile(version, file);
    if (!content || (name === 'KUBE_MANIFESTS' && distro === 'debian')) continue;
    keys[`${name}_TAR_URL`] = `${folder}/${file}`;
    keys[`${name}_TAR_HASH`] = hashOf(isOld(version) ? 'sha1' : 'sha512', content);
  }
  return keys;
}

function identity({ role, version, prefix, project, zone, masterAddress, podRange }: Origin): Values {
  const master = minorOf(version) < 5 ? `${prefix}-master` : masterAddress;
  const ofMaster = { KUBELET_APISERVER: master, STORAGE_BACKEND: isOld(version) ? 'etcd2' : 'etcd3' };
  return {
    ENV_TIMESTAMP: isOld(version) ? '2016-11-25T10:00:00+0000' : '2026-05-12T10:00:00+0000',
    INSTANCE_PREFIX: prefix,
    NODE_INSTANCE_PREFIX: `${prefix}-minion`,
    NODE_TAGS: `${prefix}-minion`,
    CLUSTER_IP_RANGE: podRange,
    KUBERNETES_MASTER: String(role === 'master'),
    KUBERNETES_MASTER_NAME: master,
    ...(role === 'master' && ofMaster),
    ...((role === 'node' || !isOld(version)) && { ZONE: zone }),
    ...(isOld(version)
      ? { KUBE_UID: '4817735102' }
      : { CLUSTER_NAME: prefix, PROJECT_ID: project, NODE_NETWORK: 'default' }),
  };
}

const lines = (values: Values) =>
  Object.entries(values)
    .map(([key, value]) => `${key}: '${value.replaceAll("'", "''")}'\n`)
    .join('');

// The later scripts write some values in other forms than `KEY: 'value'`.
const ODD_LINES = `CCM_FEATURE_GATES:  ''
CUSTOM_NETD_YAML: |

CUSTOM_CALICO_NODE_DAEMONSET_YAML: |

CUSTOM_TYPHA_DEPLOYMENT_YAML: |
  # Quotes are doubled here too.
  kind: ''Deployment''
  SERVER_BINARY_TAR_URL: ''a line of this block, not a key''
`;
const ODD_MASTER_LINES = `CUSTOM_INGRESS_YAML: |

KUBE_API_SERVER_RUNASUSER: 2000
KUBE_API_SERVER_RUNASGROUP: 2000
KUBE_PKI_READERS_GROUP: 2000
`;

/** Written in 2016 and read by the real scripts of that year, though not by the stand-ins. */
const UNREAD = {
  CLUSTER_REGISTRY_DISK: '',
  E2E_STORAGE_TEST_ENVIRONMENT: 'false',
  NON_MASQUERADE_CIDR: '',
  OPENCONTRAIL_KUBERNETES_TAG: 'master',
  OPENCONTRAIL_PUBLIC_SUBNET: '10.1.0.0/16',
  OPENCONTRAIL_TAG: 'R2.20',
  PREPULL_E2E_IMAGES: '',
};
const UNREAD_ON_MASTER = {
  ENABLE_GARBAGE_COLLECTOR: '',
  ENABLE_MANIFEST_URL: 'false',
  MANIFEST_URL: '',
  MANIFEST_URL_HEADER: '',
};

/** As the real scripts of each release pass them. */
function kubeletFlags({ role, version }: Origin): Values {
  const own =
    role === 'node'
      ? '--bootstrap-kubeconfig=/var/lib/kubelet/bootstrap-kubeconfig --kubeconfig=/var/lib/kubelet/kubeconfig'
      : '--register-with-taints=node-role.kubernetes.io/control-plane=:NoSchedule --kubeconfig=/var/lib/kubelet/bootstrap-kubeconfig';
  const flags = [
    '--v=2  --cloud-provider=external',
    '--experimental-mounter-path=/home/kubernetes/containerized_mounter/mounter',
    '--cert-dir=/var/lib/kubelet/pki/',
    '--image-credential-provider-config=/home/kubernetes/cri-auth-config.yaml',
    '--image-credential-provider-bin-dir=/home/kubernetes/bin',
    own,
    ...(role === 'master' && minorOf(version) < 34 ? ['--register-schedulable=false'] : []),
    "--volume-plugin-dir=/home/kubernetes/flexvolume --node-labels='tier=general'",
    '--container-runtime-endpoint=unix:///run/containerd/containerd.sock',
    '--runtime-cgroups=/system.slice/containerd.service',
  ];
  return isOld(version) ? {} : { KUBELET_ARGS: flags.join(' ') };
}

function kubeEnv(origin: Origin): string {
  const { role, version, secrets, extra } = origin;
  const odd = isOld(version) ? '' : ODD_LINES + (role === 'master' ? ODD_MASTER_LINES : '');
  const unread = isOld(version) && { ...UNREAD, ...(role === 'master' && UNREAD_ON_MASTER) };
  const values = {
    ...identity(origin),
    ...tarballKeys(origin),
    ...settingsOf(version),
    ...kubeletFlags(origin),
    ...unread,
    ...extra,
  };
  return lines(values) + odd + lines({ ...secrets.shared, ...secrets[role] });
}

/** kube-up's own way of shrinking the script: whole lines of comment go, wherever they are. */
const withoutComments = (script = '') => script.replace(/^[ \t]*#(?!!).*\n/gm, '');

const KUBELET_CONFIG = `kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1
clusterDNS:
  - '10.0.0.10'
`;

export function kubeUpMetadata(origin: Origin): Values {
  const { role, distro, version, prefix } = origin;
  const scripts = bootScripts(version);
  const script = (path: string) => scripts[`gci/${path}`] ?? '';
  const common = { 'kube-env': kubeEnv(origin), 'cluster-name': `${prefix}\n` };
  if (distro === 'debian')
    return { ...common, 'startup-script': withoutComments(scripts['configure-vm.sh']) };

  const gci = { ...common, 'user-data': script(`${role}.yaml`), 'configure-sh': script('configure.sh') };
  if (isOld(version)) {
    return {
      ...gci,
      'gci-update-strategy': 'update_disabled\n',
      'gci-ensure-gke-docker': 'true\n',
      'gci-docker-version': '\n',
      ...(role === 'master' && minorOf(version) >= 6 && { 'kube-master-certs': lines({ CA_KEY: '' }) }),
    };
  }
  const own: Values =
    role === 'node'
      ? { 'shutdown-script': script('shutdown.sh') }
      : {
          'kube-master-certs': lines(origin.secrets.certificates),
          'kube-master-internal-route': script('kube-master-internal-route.sh'),
        };
  return {
    ...gci,
    'kubelet-config':
      KUBELET_CONFIG +
      (role === 'master' && !origin.masterDebugging ? 'enableDebuggingHandlers: false\n' : ''),
    'cluster-location': `${origin.zone}\n`,
    'gci-update-strategy': 'update_disabled',
    ...own,
  };
}
