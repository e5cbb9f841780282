import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Machine } from '../../../src/sandbox/machines.ts';
import { execute } from '../support/programs.ts';
import type { Surroundings } from '../support/vm.ts';
import { GATEWAY, MTU } from '../support/vpc.ts';

/** An address of the VPC stands in for the link-local one, which is unreachable. */
export const METADATA_ADDRESS = '172.31.0.254';

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** The path of the VM's ext4 boot disk, which is made at its first boot. */
export async function bootDiskOf(machine: Machine, around: Surroundings, cache: string): Promise<string> {
  const dir = around.diskDir(machine.disks.find(({ boot }) => boot)!.id);
  const [disk, own, merged] = ['root.img', 'own', 'files'].map((name) => join(dir, name));
  if (existsSync(disk)) return disk;

  cpSync(here('image'), own, { recursive: true });
  cpSync(here('../image/rig/startup-script.sh'), join(own, 'rig/startup-script.sh'));
  for (const [name, text] of settingsOf(machine, around.loopbackPorts)) {
    mkdirSync(dirname(join(own, name)), { recursive: true });
    writeFileSync(join(own, name), text);
  }
  const script =
    'mount -t overlay -o "lowerdir=$1" overlay "$2" && mkfs.ext4 -q -E lazy_itable_init=0 -d "$2" "$3" 20G';
  await execute('unshare', '--mount', 'sh', '-c', script, '-', `${own}:${join(cache, 'root')}`, merged, disk);
  return disk;
}

/** What DHCP would tell the VM, and a relay for each of the emulator's ports. */
function settingsOf({ internalIp }: Machine, loopbackPorts: number[]): [name: string, text: string][] {
  const network = `[Match]
Name=ens4
[Link]
MTUBytes=${MTU}
[Network]
Address=${internalIp}/32
DNS=${METADATA_ADDRESS}
LinkLocalAddressing=no
[Route]
Gateway=${GATEWAY}
GatewayOnLink=yes
[Route]
Destination=169.254.0.0/16
Type=unreachable
`;
  const relay = (port: number): [string, string][] => [
    [
      `etc/systemd/system/rig-relay-${port}.service`,
      `[Service]\nExecStart=socat TCP-LISTEN:${port},bind=127.0.0.1,fork TCP:${GATEWAY}:${port}\n`,
    ],
    [`etc/systemd/system/multi-user.target.d/${port}.conf`, `[Unit]\nWants=rig-relay-${port}.service\n`],
  ];
  return [
    ['etc/hosts', `127.0.0.1 localhost\n${METADATA_ADDRESS} metadata.google.internal\n`],
    ['etc/systemd/network/10-ens4.network', network],
    ...loopbackPorts.flatMap(relay),
  ];
}
