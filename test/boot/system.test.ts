// The parts of the boot scripts that only compute, run by bash itself.
import { join } from 'node:path';
import { load } from 'js-yaml';
import { ROOT, run, scratch } from '../support/cli.ts';

async function yamlOf(command, attributes = {}) {
  const env = { ATTRIBUTES: scratch(attributes), PATH: process.env.PATH };
  const script = join(ROOT, 'templates/lib/system.sh');
  const { status, stdout } = await run('bash', ['-euc', `source "$0"; ${command}`, script], { env });
  expect(status).toBe(0);
  return load(stdout);
}

test.each([
  [1, 600, '65m', '255Mi'],
  [2, 7800, '70m', '1300Mi'],
  [64, 256_000, '380m', '1465Mi'],
])('with %i CPUs and %i MiB, the kubelet reserves %s and %s', async (cpus, mebibytes, cpu, memory) => {
  expect((await yamlOf(`reserved_resources ${cpus} ${mebibytes}`)).kubeReserved).toEqual({ cpu, memory });
});

const PATCH = 'patch-kubeletconfiguration';

test.each([
  [{}, ['shutdown']],
  [{ reserve: 'false' }, ['shutdown']],
  [{ reserve: 'true' }, ['shutdown', 'reserved']],
  [{ reserve: 'true', [PATCH]: 'shutdownGracePeriodByPodPriority: []' }, ['reserved']],
  [{ reserve: 'true', [PATCH]: 'reservedSystemCPUs: "0"' }, ['shutdown']],
  [{ reserve: 'true', kubeadm: '- name: system-reserved' }, ['shutdown']],
])("with the metadata %j, the kubelet's defaults are %j", async (attributes, kinds) => {
  const stub = 'awk() { echo 4096; }';
  const { shutdownGracePeriod, kubeReserved } = await yamlOf(`${stub}; kubelet_defaults`, attributes);
  expect([shutdownGracePeriod && 'shutdown', kubeReserved && 'reserved'].filter(Boolean)).toEqual(kinds);
});
