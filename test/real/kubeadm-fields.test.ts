import { join } from 'node:path';
import {
  CLUSTER_FIELDS,
  KUBE_PROXY_FIELDS,
  KUBELET_FIELDS,
  KUBELET_FLAGS,
} from '../../src/config/kubeadm-fields.ts';
import { run, scratch } from '../support/cli.ts';
import { installed } from './support/programs.ts';

const LISTS = /^(extra|vmodule$|registerWithTaints$|reservedMemory$|shutdownGracePeriodByPodPriority$)/;
/** These cannot be null. */
const DURATIONS = /^(?!eviction(MaxPod|Soft)).*(Period|Timeout|TTL|Frequency|Age|Interval|CriticalPods)$/;

function withEvery(fields) {
  const valueOf = (name, inner) =>
    inner ? (LISTS.test(name) ? [withEvery(inner)] : withEvery(inner)) : DURATIONS.test(name) ? '1s' : null;
  return Object.fromEntries(Object.entries(fields).map(([name, inner]) => [name, valueOf(name, inner)]));
}

/** With no network, since kubeadm may look a version up. */
const offline = (version, program, ...args) =>
  run('unshare', ['--net', installed(`kubernetes-${version}`, program), ...args]);

test.each([
  ['kubeadm.k8s.io/v1beta4', 'ClusterConfiguration', CLUSTER_FIELDS, []],
  ['kubeproxy.config.k8s.io/v1alpha1', 'KubeProxyConfiguration', KUBE_PROXY_FIELDS, []],
  [
    'kubelet.config.k8s.io/v1beta1',
    'KubeletConfiguration',
    KUBELET_FIELDS,
    ['defaultPodSysctls', 'memoryReservationPolicy', 'tlsCurvePreferences'],
  ],
])(
  'kubeadm 1.34 knows every listed field of %s %s, but for newer ones',
  async (apiVersion, kind, fields, newer) => {
    const cluster = {
      apiVersion: 'kubeadm.k8s.io/v1beta4',
      kind: 'ClusterConfiguration',
      kubernetesVersion: 'v1.34.3',
    };
    const document = { ...withEvery(fields), zzz: 1, apiVersion, kind };
    const documents = kind === cluster.kind ? [{ ...document, ...cluster }] : [cluster, document];
    const init = {
      apiVersion: cluster.apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: '10.0.0.1' },
    };
    const folder = scratch({
      'config.yaml': [init, ...documents].map((one) => JSON.stringify(one)).join('\n---\n'),
    });

    const { stderr } = await offline(
      'v1.34.3',
      'kubeadm',
      'config',
      'images',
      'list',
      '--config',
      join(folder, 'config.yaml'),
    );

    const unknown = [...stderr.matchAll(/unknown field \\?"([^"\\]+)/g)].map(([, name]) => name);
    expect(new Set(unknown)).toEqual(new Set([...newer, 'zzz']));
  },
);

test('the listed flags are those of the kubelets of 1.33 and 1.34, which do not start with another', async () => {
  const helps = await Promise.all(
    ['v1.33.4', 'v1.34.3'].map((version) => offline(version, 'kubelet', '--help')),
  );
  const flags = helps.flatMap(({ stdout }) => stdout.match(/(?<=^\s+(-\w, )?--)[a-z\d-]+/gm));
  expect(new Set(Object.keys(KUBELET_FLAGS))).toEqual(new Set(flags));
  expect(await offline('v1.34.3', 'kubelet', '--max-podz=1', '--version')).toMatchObject({ status: 1 });
});
