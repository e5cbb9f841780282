import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { KUBEROLL, kuberoll, ROOT, scratch } from '../support/cli.ts';
import { found } from '../support/docs.ts';

/** A folder in which kuberoll is installed, as a reader would have it. */
function readersFolder() {
  const cwd = scratch();
  mkdirSync(join(cwd, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(cwd, 'node_modules/kuberoll'));
  symlinkSync(KUBEROLL, join(cwd, 'node_modules/.bin/kuberoll'));
  symlinkSync(join(ROOT, 'cluster'), join(cwd, 'cluster'));
  return cwd;
}

test.each(found(/<!-- sandbox: (\w+) -->\s+```(sh|js)\n(.*?)```/gs))(
  '%s: its example runs in the sandbox %s',
  async (_, scenario, language, code) => {
    const cwd = readersFolder();
    const [interpreter, file] =
      language === 'sh' ? [['bash', '-euo', 'pipefail'], 'example.sh'] : [[process.execPath], 'example.mjs'];
    writeFileSync(join(cwd, file), code);
    const env = { PATH: join(cwd, 'node_modules/.bin') + delimiter + process.env.PATH };

    const { status, stderr } = await kuberoll(
      ['sandbox', '--scenario', join(ROOT, `examples/${scenario}.yaml`), '--', ...interpreter, file],
      { cwd, env },
    );

    expect({ status, stderr }).toMatchObject({ status: 0 });
  },
  300_000,
);
