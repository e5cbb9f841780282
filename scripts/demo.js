// The upgrade that failed in 2016, against the sandbox. Nothing leaves this machine.
import { fileURLToPath } from 'node:url';
import { $, chalk } from 'zx';

const inRepo = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const kuberoll = [process.execPath, inRepo('dist/kuberoll.js')];
const run = $({
  stdio: 'inherit',
  nothrow: true,
  env: { ...process.env, METADATA_SERVER_DETECTION: 'none' },
});

if (process.argv[2] === 'inside') {
  const status = { shown: 'kuberoll status', command: [...kuberoll, 'status'] };
  const upgrade = {
    shown: 'cluster/gce/upgrade.sh -N v1.5.0',
    command: [inRepo('cluster/gce/upgrade.sh'), '-N', 'v1.5.0'],
  };
  for (const { shown, command } of [status, upgrade, status]) {
    console.log(chalk.bold(`\n$ ${shown}`));
    const { exitCode } = await run`${command}`;
    if (exitCode !== 0) process.exit(exitCode ?? 1);
  }
} else {
  const inside = [process.execPath, fileURLToPath(import.meta.url), 'inside'];
  const { exitCode } = await run`${kuberoll} sandbox --scenario ${inRepo('examples/2016.yaml')} -- ${inside}`;
  process.exitCode = exitCode ?? 1;
}
