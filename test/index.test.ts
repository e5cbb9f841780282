import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT, run, scratch } from './support/cli.ts';
import { expectRolled } from './support/expectations.ts';
import { NEW, nodeCluster, web } from './support/harness.ts';

/** Runs a program against the built library. Whatever it prints, the library did. */
async function program(body, options = {}) {
  const library = pathToFileURL(join(ROOT, 'dist/index.js')).href;
  const source = `import * as kuberoll from '${library}'; const result = await (async () => { ${body} })(); console.log(JSON.stringify(result));`;
  const { status, stdout, stderr } = await run(
    process.execPath,
    ['--input-type=module', '-e', source],
    options,
  );
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return JSON.parse(stdout);
}

test('these exports are promised: one may be added, but none removed', async () => {
  const promised =
    'KuberollError Refusal abort apply artifacts down etcdMembers etcdRestore etcdSnapshot history kubeconfig lint minify plan remove render rollback status unlock up upgrade validate';
  expect(await program('return Object.keys(kuberoll)')).toEqual(promised.split(' '));
});

test('lint and minify need no project, and a refusal is an error with findings', async () => {
  const cwd = scratch({ 'good.sh': '#!/bin/sh\n# Gone.\necho hi\n', 'bad.sh': '#!/bin/sh\nif true\n' });
  const body = `return [
    (await kuberoll.lint({ inputs: ['good.sh'] })).ok,
    (await kuberoll.minify({ file: 'good.sh' })).script,
    await kuberoll.minify({ file: 'bad.sh' }).catch((error) => error instanceof kuberoll.Refusal && error.findings.length),
  ]`;
  expect(await program(body, { cwd })).toEqual([true, '#!/bin/sh\necho hi\n', 1]);
});

test('an upgrade can be declined, stopped by a signal and carried on, with events and no output', async () => {
  const box = await nodeCluster({}, { manifests: web() });
  const options = `version: '${NEW}', only: 'nodes'`;
  const declined = `return kuberoll.upgrade({ ${options}, confirm: () => false }).catch((error) => error.code)`;
  const stopped = `
    const controller = new AbortController();
    const onEvent = ({ message }) => message?.startsWith('evicting') && controller.abort('enough');
    return kuberoll.upgrade({ ${options}, signal: controller.signal, onEvent }).catch((reason) => reason)`;

  expect([await program(declined, box), box.writes()]).toEqual(['declined', []]);
  expect([await program(stopped, box), box.cordoned()]).toEqual(['enough', []]);
  expect(await program(`return (await kuberoll.upgrade({ ${options} })).status`, box)).toBe('done');
  expectRolled(box);
});
