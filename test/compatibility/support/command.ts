import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { ROOT, scratch } from '../../support/cli.ts';
import { PACKAGE } from './golden.ts';

const home = scratch();
const ended = new AbortController();
let loop;

beforeAll(() => {
  loop = fork(join(ROOT, 'test/compatibility/support/command-loop.js'), [join(PACKAGE, 'dist/kuberoll.js')], {
    env: { PATH: process.env.PATH, HOME: home, METADATA_SERVER_DETECTION: 'none' },
    execArgv: ['--require', join(ROOT, 'test/support/loopback-only.cjs')],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  loop.on('exit', () => ended.abort());
});
afterAll(() => loop.kill('SIGKILL') && once(loop, 'exit'));

/** Runs `kuberoll LINE`, and gives its status and output. Only one may run at a time. */
export async function command(line, { env = {}, cwd = home } = {}) {
  loop.send({ args: line.split(' ').filter(Boolean), env, cwd });
  const [result] = await once(loop, 'message', { signal: ended.signal });
  return result;
}

/** Interrupts the command that is running, as Ctrl-C does. */
export const interrupt = () => void loop.kill('SIGINT');
