// What src/release/removals.ts says, and what an upgrade makes of it, judged by the real programs.
import { dirname } from 'node:path';
import { load } from 'js-yaml';
import { survey } from '../../scripts/removals.js';
import { isChecked, REMOVALS } from '../../src/release/removals.ts';
import { kuberoll, run } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';
import { installed } from './support/programs.ts';

// CI has time for the newest step alone. install.sh installs the same versions.
const VERSIONS = process.env.KUBEROLL_TEST_EXHAUSTIVE
  ? ['1.22.4', '1.23.6', '1.24.3', '1.25.3', '1.29.4', '1.30.3', '1.31.4', '1.32.3', '1.33.4', '1.34.3']
  : ['1.33.4', '1.34.3'];

const minorOf = (version) => Number(version.split('.')[1]);
const kubeletOf = (version) => installed(`kubernetes-v${version}`, 'kubelet');

function removedBetween(from, to) {
  const removed = {};
  for (let minor = minorOf(from) + 1; minor <= minorOf(to); minor++) {
    for (const [kind, words] of Object.entries(REMOVALS[minor]))
      removed[kind] = [...(removed[kind] ?? []), ...words.split(/\s+/)].toSorted();
  }
  return removed;
}

test.each(VERSIONS.slice(1).map((to, index) => [VERSIONS[index], to]))(
  'what %s accepts and %s refuses is what the table lists',
  (from, to) => {
    const listed = removedBetween(from, to);
    const lockedGates = (listed.locked ?? []).map((setting) => setting.split('=')[0]);
    const known = { ...listed, gates: [...(listed.gates ?? []), ...lockedGates] };
    expect(survey([from, to].map(kubeletOf).map(dirname), known)).toEqual([listed]);
    expect(isChecked(minorOf(to))).toBe(minorOf(to) === minorOf(from) + 1);
  },
  300_000,
);

test("the kubelet of 1.34 refuses a kube-up 1.33 master's flags, and accepts those that the upgrade writes", async () => {
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026', version: 'v1.33.4', nodes: 1 } });
  const flagsOf = (vm) => load(box.metadata(vm)['kube-env']).KUBELET_ARGS;
  // It parses every flag before it looks at --version.
  const start = (version, flags) =>
    run('unshare', ['--net', 'bash', '-c', `exec "$0" ${flags} --version`, kubeletOf(version)]);
  const before = flagsOf(box.masters()[0]);
  expect(await start('1.33.4', before)).toMatchObject({ status: 0 });
  expect((await start('1.34.3', before)).stderr).toContain('unknown flag: --register-schedulable');

  expect(await kuberoll(['upgrade', 'v1.34.3', '--yes'], { env: box.env })).toMatchObject({ status: 0 });

  const template = box.get('instanceTemplates', 'kubernetes-minion-template-v1-34-3');
  for (const flags of [box.masters()[0], template].map(flagsOf)) {
    expect(flags).toContain('--kubeconfig=');
    expect(await start('1.34.3', flags)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('v1.34.3'),
    });
  }
});
