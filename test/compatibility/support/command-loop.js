// Runs kuberoll's commands one after another in one process, since loading the cloud clients costs each
// process two seconds.
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';

register('./evaluate-again.js', import.meta.url);

const program = process.argv[2];
const ownEnv = { ...process.env };
const EXITED = Symbol('exited');
let runs = 0;

process.exit = (status) => {
  process.exitCode = status ?? process.exitCode;
  throw EXITED;
};

async function run({ args, env, cwd }) {
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    process[stream].removeAllListeners('error');
    process[stream].write = (text) => Boolean((output[stream] += text));
  }
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, ownEnv, env);
  process.chdir(cwd);
  process.argv = [process.execPath, program, ...args];
  process.exitCode = 0;
  await import(`${pathToFileURL(program).href}?run=${runs++}`).catch((error) => {
    if (error === EXITED) return;
    output.stderr += error.stack;
    process.exitCode = 70;
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(signal);
  return { status: process.exitCode, ...output };
}

process.on('message', async (request) => process.send(await run(request)));
