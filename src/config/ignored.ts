import type { Finding } from '../core/findings.ts';
import type { Environment } from '../core/runtime.ts';
import { VARIABLES } from './variables.ts';

/** The commands that stand in for a script of the originals, which would act on another provider. */
const STAND_INS = ['up', 'down', 'validate', 'upgrade.sh'];

/** Read by a command itself, or by the boot scripts' release, rather than through a key of cluster.yaml. */
const READ_ELSEWHERE = new Set([
  'KUBE_ROOT',
  'KUBE_VERSION',
  'KUBE_GCE_NODE_PROJECT',
  'KUBE_GCE_MASTER_PROJECT',
  'KUBE_CLUSTER_INITIALIZATION_TIMEOUT',
  'KUBE_DELETE_NETWORK',
  'KUBE_DELETE_NODES',
  // kubectl's own.
  'KUBE_EDITOR',
]);

const ONE_RUN = 'One run makes the whole cluster: set `masters.count` and `zones` in cluster.yaml.';

/** The originals' other variables, and what takes their place. */
const UNSUPPORTED: [names: RegExp, remedy: string][] = [
  [/^(MULTIZONE|KUBE_(USE|REPLICATE)_EXISTING_MASTER)$/, ONE_RUN],
  [
    /^KUBE_((NODE_|MASTER_)?OS_DISTRIBUTION|GCE_IMAGE_FAMILY)$/,
    'Set `image` in cluster.yaml. `up` boots Ubuntu or Debian.',
  ],
  [/^KUBE_CREATE_NODES$/, 'Set NUM_NODES=0.'],
  [
    /^KUBE_UP_AUTOMATIC_CLEANUP$/,
    'A rerun carries on from what is there. To start afresh, run `kuberoll down`.',
  ],
  [/^KUBE_DNS_SERVER_IP$/, 'DNS is always at the tenth address of the service range.'],
  [/^(KUBE_GCE_ENABLE_IP_ALIASES|MASTER_IP_RANGE)$/, 'Every VM has an alias range out of the pod range.'],
  [/^KUBE_CONFIG_FILE$/, 'Put those settings in cluster.yaml.'],
  [/^CLUSTER_NAME$/, 'The cluster takes its name from KUBE_GCE_INSTANCE_PREFIX.'],
  [/^NODE_TAINTS$/, 'Set `nodeTaints` in cluster.yaml.'],
  [/^(TEST_)?ETCD_(IMAGE|VERSION)$/, 'Set `pins.etcd`, `images.etcd` or `kubeEnv` in cluster.yaml.'],
  [/^(KUBE_)?ENABLE_\w+$/, 'Install it through `addons` in cluster.yaml, or set it under `kubeEnv`.'],
  [
    /^(KUBE_(FEATURE_GATES|RUNTIME_CONFIG)|ADMISSION_CONTROL|STORAGE_(BACKEND|MEDIA_TYPE)|\w+_TEST_ARGS|MAX_PODS_PER_NODE)$/,
    'Set it under `kubeadm` in cluster.yaml, or under `kubeEnv` for a cluster that the original scripts made.',
  ],
  [
    /^(KUBE_\w+|REGISTER_MASTER|CREATE_CUSTOM_NETWORK|NUM_(WINDOWS|ADDITIONAL)_NODES|NETWORK_(POLICY_)?PROVIDER|EXTRA_DOCKER_OPTS|DOCKER_REGISTRY_MIRROR_URL|HEAPSTER_MACHINE_TYPE|NODE_LOCAL_SSDS_EXT|MASTER_DISK_TYPE)$/,
    'docs/configuration.md lists the variables that kuberoll reads.',
  ],
];

/** These ask for what kuberoll does anyway. */
const AS_WE_DO: Environment = {
  KUBE_GCE_ENABLE_IP_ALIASES: 'true',
  KUBE_CREATE_NODES: 'true',
  KUBE_UP_AUTOMATIC_CLEANUP: 'false',
  MULTIZONE: 'false',
  NUM_WINDOWS_NODES: '0',
  REGISTER_MASTER: 'true',
  STORAGE_BACKEND: 'etcd3',
};

const CREATION_ONLY =
  /^network\.|\.(count|dataDiskSizeGb|preemptible|maxPerGroup|localSsds|scopes|serviceAccount|accelerators|properties)$/;

/** A warning for each kube-up variable that is set and will have no effect. Values are never shown. */
export function ignoredVariables(env: Environment, command: string): Finding[] {
  const set = Object.keys(env).filter((name) => env[name] && env[name] !== AS_WE_DO[name]);
  const warnings = set.toSorted().flatMap((name): Finding[] => {
    const remedy = whyIgnored(name, command);
    const message = `${name} is set, but has no effect on \`${command}\`.`;
    return remedy ? [{ severity: 'warning', code: 'ignored-variable', message, remedy }] : [];
  });
  return [...otherProvider(env, command), ...warnings];
}

function whyIgnored(name: string, command: string): string | undefined {
  const variable = VARIABLES.find((known) => known.name === name);
  if (!['up', 'apply', 'down', 'validate'].includes(command) && CREATION_ONLY.test(variable?.key ?? '')) {
    return 'Only `up` and `apply` apply it. This command keeps it as the live cluster has it.';
  }
  if (variable || READ_ELSEWHERE.has(name)) return undefined;
  return UNSUPPORTED.find(([names]) => names.test(name))?.[1];
}

function otherProvider({ KUBERNETES_PROVIDER: provider }: Environment, command: string): Finding[] {
  if (!provider || provider === 'gce') return [];
  const message = `KUBERNETES_PROVIDER is ${provider}, and kuberoll works only on Compute Engine.`;
  return [
    {
      severity: STAND_INS.includes(command) ? 'error' : 'warning',
      code: 'provider',
      message,
      remedy: 'Set it to gce, or unset it.',
    },
  ];
}
