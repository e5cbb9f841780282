import { loadAll } from 'js-yaml';
import { BootFailure, type Guest, readScript } from '../guest.ts';
import { refuseRemoved } from '../removed.ts';
import { bootMaster } from './master.ts';
import { bootNode } from './node.ts';
import { readRecord, step } from './record.ts';
import { install } from './software.ts';

function checkConfig({ machine }: Guest): void {
  try {
    if (loadAll(machine.metadata['kuberoll-kubeadm'] ?? '').length > 0) return;
  } catch {
    // Told below, in the same words as a missing one.
  }
  throw new BootFailure('The metadata key kuberoll-kubeadm holds no kubeadm configuration.', 'preflight');
}

/** A VM that runs kuberoll's own scripts. */
export async function bootKubeadm(guest: Guest): Promise<void> {
  const { metadata, aliasRanges } = guest.machine;
  const script = readScript(guest, 'startup-script');
  const record = readRecord(guest);
  guest.log(`kuberoll-boot: started: ${record.role} ${record.version}`);
  if (aliasRanges.length === 0)
    throw new BootFailure('This VM has no alias IP range for its pods.', 'no-alias-range');
  for (const key of ['kuberoll-before', 'kuberoll-after']) if (metadata[key]) readScript(guest, key);
  checkConfig(guest);
  step(guest, 'installing');
  const version = await install(guest, record, script);
  const flags = metadata['kuberoll-kubeadm']?.replaceAll('- name: ', '--');
  refuseRemoved(version, [flags, metadata['kuberoll-patch-kubeletconfiguration']]);
  await (record.role === 'master' ? bootMaster : bootNode)(guest, record, version);
}
