import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { eventually } from '../../sandbox/kubernetes/support/client.ts';

const running = new Set();
afterAll(() => Promise.all([...running].map((program) => program.kill())));

/** A program that test/real/install.sh has put in the cache. */
export function installed(folder, name) {
  if (!process.env.KUBEROLL_CACHE)
    throw new Error('Run this test with `npm run test:real`, which installs its programs.');
  return join(process.env.KUBEROLL_CACHE, folder, 'bin', name);
}

/** Starts a server that lives until it is killed, the suite ends or this process dies. */
export function launch(path, flags) {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${String(value)}`);
  const child = spawn('setpriv', ['--pdeathsig=KILL', path, ...args], {
    // Collecting garbage less often saves a good part of their CPU time.
    env: { PATH: process.env.PATH, GOGC: '400' },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log = (log + text).slice(-4000)));
  const exited = once(child, 'close').finally(() => running.delete(program));
  const program = {
    child,
    exited,
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
    /** On a busy machine, threads run on for a while after the signal is sent. SIGCONT undoes this. */
    async freeze() {
      child.kill('SIGSTOP');
      const threads = `/proc/${child.pid}/task`;
      await eventually(() => {
        for (const id of readdirSync(threads))
          expect(readFileSync(join(threads, id, 'status'), 'utf8')).toMatch(/^State:\tT/m);
      });
    },
    /** Waits until `check` passes, and shows the program's last words if it never does. */
    async until(check) {
      try {
        await eventually(() => running.has(program) && check(), 120_000);
        if (!running.has(program)) throw new Error('it has exited');
      } catch (cause) {
        throw new Error(`${basename(path)} did not come up:\n${log}`, { cause });
      }
    },
  };
  running.add(program);
  return program;
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Writes NAME.crt and NAME.key, and returns their paths. */
export function savePair(dir, name, pair) {
  const paths = { cert: join(dir, `${name}.crt`), key: join(dir, `${name}.key`) };
  writeFileSync(paths.cert, pair.cert);
  writeFileSync(paths.key, pair.key);
  return paths;
}
