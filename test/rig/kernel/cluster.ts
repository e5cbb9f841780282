import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KUBEROLL, ROOT, start } from '../../support/cli.ts';
import type { PowerOn } from '../support/machines.ts';
import { execute } from '../support/programs.ts';
import { NEW, openRig, type Rig } from '../support/rig.ts';
import { Vm } from '../support/vm.ts';
import { QemuVm } from './qemu.ts';

const HERE = join(ROOT, 'test/rig/kernel');

// On a busy machine they could lose their leases.
const NO_ELECTION = { extraArgs: [{ name: 'leader-elect', value: 'false' }] };
const SETTINGS = {
  version: NEW,
  nodePools: [{ name: 'minion', count: 0 }],
  pins: { etcd: '3.5.16-0' },
  upgrade: { bootTimeout: '60m' },
  kubeadm: { cluster: { controllerManager: NO_ELECTION, scheduler: NO_ELECTION } },
};

const install = async () => (await execute('bash', join(HERE, 'install.sh'))).trim();

/** A rig whose nodes run in QEMU. An emulated control plane would starve, so its master is a set of namespaces. */
export async function openKernelRig(): Promise<Rig> {
  const cache = await install();
  const powerOn: PowerOn = (machine, around) =>
    machine.group ? QemuVm.powerOn(machine, around, cache) : Vm.powerOn(machine, around);
  return openRig(SETTINGS, { name: 'kernel', powerOn });
}

/** Makes the master, and then starts an `up` that adds `pool`. */
export async function startCluster(rig: Rig, pool: object) {
  const artifacts = await rig.stock(NEW);
  await rig.succeed(rig.kuberoll('up', '--yes'));

  // The master has its programs by now. The node gets newer ones, under the same names.
  const forNodes = artifacts.filter(({ name }) => name !== 'coredns');
  await rig.mirror.registry.useWrappers(join(HERE, 'containers'));
  await rig.mirror.publish(forNodes, NEW, await install());

  const config = { ...rig.config, nodePools: [...SETTINGS.nodePools, pool] };
  writeFileSync(join(rig.cwd, 'cluster.yaml'), JSON.stringify(config));
  return {
    artifacts,
    up: start(process.execPath, [KUBEROLL, 'up', '--yes'], { env: rig.env, cwd: rig.cwd }),
  };
}
