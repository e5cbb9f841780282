import { join } from 'node:path';
import { CLUSTER_FIELDS, KUBE_PROXY_FIELDS, KUBELET_FIELDS } from '../../src/config/kubeadm-fields.ts';
import { knownNames } from '../../src/release/known-settings.ts';
import { run, scratch } from '../support/cli.ts';
import { installed } from './support/programs.ts';

const VERSIONS = ['v1.33.4', 'v1.34.3'];
const RIGHT = {
  text: 'a',
  duration: '1m30s',
  bool: false,
  int: 1,
  number: 0.5,
  list: ['a'],
  map: { a: 'b' },
  gates: { A: true },
  any: null,
};
const WRONG = {
  text: 1,
  duration: '2d',
  bool: 'true',
  int: '1',
  number: '1',
  list: 'a',
  map: { a: 1 },
  gates: { A: 'true' },
};

const UNREADABLE = /cannot unmarshal|time: /;

function withEvery(fields) {
  const valueOf = (field) =>
    field.fields ? (field.isList ? [withEvery(field.fields)] : withEvery(field.fields)) : RIGHT[field];
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, valueOf(field)]));
}

/** With no network, since kubeadm may look a version up. */
const offline = (version, program, ...args) =>
  run('unshare', ['--net', installed(`kubernetes-${version}`, program), ...args]);

const CLUSTER = {
  apiVersion: 'kubeadm.k8s.io/v1beta4',
  kind: 'ClusterConfiguration',
  kubernetesVersion: 'v1.34.3',
};
const KUBELET = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };
const KUBE_PROXY = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration' };

function kubeadmReads(head, settings) {
  const init = {
    apiVersion: CLUSTER.apiVersion,
    kind: 'InitConfiguration',
    localAPIEndpoint: { advertiseAddress: '10.0.0.1' },
  };
  const documents = [init, ...(head === CLUSTER ? [] : [CLUSTER]), { ...settings, ...head }];
  const folder = scratch({ 'config.yaml': documents.map((one) => JSON.stringify(one)).join('\n---\n') });
  return offline('v1.34.3', 'kubeadm', 'config', 'images', 'list', '--config', join(folder, 'config.yaml'));
}

test.each([
  [CLUSTER, CLUSTER_FIELDS, []],
  [KUBE_PROXY, KUBE_PROXY_FIELDS, []],
  [KUBELET, KUBELET_FIELDS, ['defaultPodSysctls', 'memoryReservationPolicy', 'tlsCurvePreferences']],
])(
  'kubeadm 1.34 knows every listed field of %j with its type, but for newer ones',
  async (head, fields, newer) => {
    const { stderr } = await kubeadmReads(head, { ...withEvery(fields), zzz: 1 });

    const unknown = [...stderr.matchAll(/unknown field \\?"([^"\\]+)/g)].map(([, name]) => name);
    expect(new Set(unknown)).toEqual(new Set([...newer, 'zzz']));
    expect(stderr).not.toMatch(UNREADABLE);
  },
);

test.each(Object.entries(WRONG))('kubeadm fails on a field of type %s that holds %j', async (type, value) => {
  const name = Object.keys(KUBELET_FIELDS).find((key) => KUBELET_FIELDS[key] === type);
  expect(await kubeadmReads(KUBELET, { [name]: value })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(UNREADABLE),
  });
});

test.each([
  ['kubelet', ['--help'], /(?<=^\s+(-\w, )?--)[a-z\d-]+/gm],
  // Their help hides some flags. They log all, and then refuse this port.
  ...['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map((program) => [
    program,
    ['-v=1', '--secure-port=-1', `--cert-dir=${scratch()}`],
    /(?<=FLAG: --)[^=]+/g,
  ]),
])(
  'the listed flags are those of %s 1.33 and 1.34, which does not start with another',
  async (program, args, flag) => {
    const outputs = await Promise.all(VERSIONS.map((version) => offline(version, program, ...args)));
    const flags = outputs.flatMap(({ stdout, stderr }) => (stdout + stderr).match(flag));
    expect(new Set(knownNames(program))).toEqual(new Set(flags));
    expect(await offline('v1.34.3', program, '--max-podz=1', '--version')).toMatchObject({ status: 1 });
    expect(await offline('v1.34.3', program, '--log_flush_frequency=1s', '--version')).toMatchObject({
      status: 0,
    });
  },
);

test('the listed admission plugins and feature gates are those that the API servers of 1.33 and 1.34 show', async () => {
  const helps = await Promise.all(VERSIONS.map((version) => offline(version, 'kube-apiserver', '--help')));
  const shown = (pattern) =>
    new Set(helps.flatMap(({ stdout }) => stdout.match(pattern).join(', ').split(', ')));
  expect(new Set(knownNames('plugins'))).toEqual(shown(/(?<=list of admission plugins: )[^.]+/g));
  expect(new Set(knownNames('gates'))).toEqual(shown(/\w+(?==true\|false \()/g));
});
