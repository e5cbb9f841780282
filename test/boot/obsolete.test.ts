import { unmetNeeds } from '../../src/boot/kube-env/needs.ts';
import { dropObsolete } from '../../src/boot/kube-env/obsolete.ts';
import { editKubeEnv, readKubeEnv } from '../../src/boot/kube-env/text.ts';
import { obsoleteSettings } from '../../src/boot/kubeadm/obsolete.ts';
import { configSchema } from '../../src/config/schema.ts';

function clean(minor, variables, more = {}) {
  const kubeEnv = editKubeEnv('', variables);
  const cleaning = { role: 'master', version: `v1.${minor}.0`, kubeEnv, isGiven: () => false, ...more };
  const cleaned = dropObsolete(cleaning);
  return { ...cleaned, env: Object.fromEntries(readKubeEnv(cleaned.kubeEnv)) };
}

const severities = (findings) => findings.map(({ severity }) => severity);

test.each([
  [24, 'KUBELET_ARGS', '--v=2 --network-plugin=kubenet --cni-bin-dir /bin  --x=y', '--v=2  --x=y'],
  [
    27,
    'KUBELET_ARGS',
    '--container-runtime=remote --container-runtime-endpoint=a',
    ' --container-runtime-endpoint=a',
  ],
  [
    28,
    'FEATURE_GATES',
    'KubeletCredentialProviders=true,DisableCloudProviders=true',
    'DisableCloudProviders=true',
  ],
  [31, 'ADMISSION_CONTROL', 'LimitRanger,PersistentVolumeLabel,Priority', 'LimitRanger,Priority'],
  [31, 'FEATURE_GATES', 'AppArmor=false', ''],
  [
    33,
    'APISERVER_TEST_ARGS',
    "--feature-gates='AppArmor=true,A=true' --v=2",
    "--feature-gates='A=true' --v=2",
  ],
  [33, 'SCHEDULER_TEST_ARGS', '--v=2 --feature-gates AppArmor=true', '--v=2'],
  [34, 'KUBELET_ARGS', '--v=2 --register_schedulable --max-pods 9', '--v=2 --max-pods 9'],
  [34, 'KUBELET_ARGS', "--a='x --cloud-config=y' --cloud-config='/a b'", "--a='x --cloud-config=y'"],
])('1.%i drops from %s %j, and says so', (minor, key, before, after) => {
  expect(clean(minor - 1, { [key]: before })).toMatchObject({ env: { [key]: before }, findings: [] });
  const { env, findings } = clean(minor, { [key]: before });
  expect([env[key], severities(findings)]).toEqual([after, ['notice']]);
});

test("a flag that one program has lost stays for another, and a node keeps the masters' variables", () => {
  expect(clean(33, { KUBELET_ARGS: '--cloud-provider=external' }).findings).toEqual([]);
  expect(clean(31, { ADMISSION_CONTROL: 'PersistentVolumeLabel' }, { role: 'node' }).findings).toEqual([]);
});

test.each([
  [
    'featureGates:\n  A: true\n  KubeletCredentialProviders: true\nb: 1\n',
    'featureGates:\n  A: true\nb: 1\n',
  ],
  ['a: 1\nfeatureGates:\n  KubeletCredentialProviders: true\nb: 1\n', 'a: 1\nb: 1\n'],
])('kubelet-config %j loses its removed gate', (kubeletConfig, after) => {
  expect(clean(28, {}, { kubeletConfig }).kubeletConfig).toBe(after);
});

test.each([
  [25, { ADMISSION_CONTROL: 'PodSecurityPolicy' }, /Pod Security Admission/],
  [24, { CONTAINER_RUNTIME: 'docker' }, /containerd/],
  [29, { KUBELET_ARGS: '--cloud-provider=gce' }, /cloud controller/],
])('1.%i is refused where dropping %j would not be safe', (minor, variables, remedy) => {
  const findings = [{ severity: 'error', remedy: expect.stringMatching(remedy) }];
  expect(clean(minor, variables)).toMatchObject({ env: variables, findings });
});

test('the built-in cloud provider lasts until 1.31 for those who turn its feature gate off', () => {
  const variables = { KUBELET_ARGS: '--cloud-provider=gce', FEATURE_GATES: 'DisableCloudProviders=false' };
  const isRefused = (minor) => severities(clean(minor, variables).findings).includes('error');
  expect([30, 31].map(isRefused)).toEqual([false, true]);
});

test("the user's own value is refused, never edited, and never shown", () => {
  const variables = { KUBELET_ARGS: '--storage-driver-password=hunter2' };
  const { env, findings } = clean(37, variables, { isGiven: () => true });
  expect([env, severities(findings)]).toEqual([variables, ['error']]);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test('`kubeadm` settings are refused by their place in the file, for the roles that they concern', () => {
  const config = configSchema.parse({
    kubeadm: {
      kubelet: { featureGates: { NodeSwap: false, KubeletTracing: true } },
      kubeProxy: { featureGates: { AppArmor: true } },
      cluster: {
        apiServer: { extraArgs: [{ name: 'enable-admission-plugins', value: 'PersistentVolumeLabel' }] },
        scheduler: 7,
      },
    },
    nodePools: [{ name: 'gpu', kubeadm: { kubeletArgs: { 'cloud-config': '/etc/gce' } } }],
  });
  const places = (...who) =>
    obsoleteSettings(config, 'v1.34.3', ...who).map(({ message }) => message.split('`')[1]);
  expect(places('master')).toEqual([
    'kubeadm.kubelet',
    'kubeadm.cluster.apiServer.extraArgs',
    'kubeadm.kubeProxy',
  ]);
  expect(places('node', 'gpu')).toEqual(['kubeadm.kubelet', 'nodePools[gpu].kubeadm.kubeletArgs']);
});

describe('a new boot script', () => {
  const fetches = (key) =>
    `curl http://metadata.google.internal/computeMetadata/v1/instance/attributes/${key}`;
  const PROVIDER =
    'if [[ "${ENABLE_AUTH_PROVIDER_GCP:-}" == true ]]; then get "${AUTH_PROVIDER_GCP_VERSION}"; fi';
  const OWN_BUILD = 'mv "${src_dir:=a}/x" "${src_dir}/auth-provider-gcp" /bin';
  const tarball = (site) => ({
    SERVER_BINARY_TAR_URL: `https://${site}/kubernetes-server-linux-amd64.tar.gz`,
  });

  test.each([
    [fetches('kube-master-certs'), 'master', {}, ['error metadata-key']],
    [fetches('kube-master-certs'), 'node', {}, []],
    [fetches('kubelet-config'), 'node', {}, ['warning metadata-key']],
    [fetches('kube-env'), 'node', {}, []],
    [PROVIDER, 'node', { ENABLE_AUTH_PROVIDER_GCP: 'true' }, ['error kube-env-variable']],
    [PROVIDER, 'node', { ENABLE_AUTH_PROVIDER_GCP: 'true', AUTH_PROVIDER_GCP_VERSION: 'v1' }, []],
    [PROVIDER, 'node', {}, []],
    [OWN_BUILD, 'node', tarball('dl.k8s.io/release/v1.34.3'), ['error no-script']],
    [OWN_BUILD, 'node', tarball('builds.example.com'), ['warning no-script']],
    [OWN_BUILD, 'master', tarball('storage.googleapis.com/kubernetes-staging-0a'), []],
  ])('that runs %s on a %s with %j gives %j', (command, role, env, expected) => {
    const script = { key: 'configure-sh', text: `#!/bin/bash\n${command}\n` };
    const findings = unmetNeeds(script, '', {
      role,
      env: new Map(Object.entries(env)),
      metadataKeys: ['kube-env'],
    });
    expect(findings.map(({ severity, code }) => `${severity} ${code}`)).toEqual(expected);
  });
});
