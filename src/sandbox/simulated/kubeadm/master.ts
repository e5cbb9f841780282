import { createHash, X509Certificate } from 'node:crypto';
import { createCluster, type Cluster } from '../../kubernetes/cluster.ts';
import type { Master } from '../../kubernetes/machine.ts';
import { hashOf } from '../../release/files.ts';
import { minorOf } from '../../release/versions.ts';
import { BootFailure, dataDiskOf, type Guest, kubeletOf, openPorts, retry } from '../guest.ts';
import { refusedAddon } from './addons.ts';
import { scheduleBackups } from './backups.ts';
import { claim, readObject, readText } from './bucket.ts';
import { kubeletAccessOf } from './kubelet-client.ts';
import { type BootRecord, ready, step } from './record.ts';
import { blockedFrom } from './reach.ts';

export function caHashOf(certificate: string): string {
  const key = new X509Certificate(certificate).publicKey.export({ type: 'spki', format: 'der' });
  return `sha256:${createHash('sha256').update(key).digest('hex')}`;
}

async function readAuthorities(guest: Guest, record: BootRecord) {
  const pair = async (name: string) => ({
    cert: await readText(guest, record, `pki/${name}.crt`),
    key: await readText(guest, record, `pki/${name}.key`),
  });
  await pair('front-proxy-ca');
  for (const file of ['sa.key', 'sa.pub']) await readText(guest, record, `pki/${file}`);
  return { authority: await pair('ca'), etcdAuthority: await pair('etcd/ca') };
}

/** Masters that hold the same CA are one cluster, whichever boots first. */
async function clusterOf(guest: Guest, record: BootRecord): Promise<Cluster> {
  const { residences, scenario, traffic } = guest.world;
  const { version } = record;
  const authorities = await readAuthorities(guest, record);
  const { cert } = authorities.authority;
  const known = residences.get(cert)?.cluster;
  if (known) return known;
  const made = await createCluster({
    ...scenario.kubernetes,
    ...authorities,
    name: record.cluster,
    version,
    traffic,
    time: guest.world.time,
  });
  const winner = residences.get(cert)?.cluster;
  if (winner) await made.close();
  else residences.set(cert, { cluster: made, version, names: [], secrets: { master: {}, node: {} } });
  return winner ?? made;
}

/** The restore that the metadata asks for, unless this VM has had it already. */
async function restoreOf(guest: Guest, record: BootRecord, disk: string): Promise<Master['restore']> {
  const request = guest.machine.metadata['kuberoll-restore'];
  if (!request) return undefined;
  const [, id, object = '', sha256, peers = ''] = /^1 ([a-z0-9-]+) (\S+) (\S+) (\S+)\s*$/.exec(request) ?? [];
  if (!id)
    throw new BootFailure('The metadata key kuberoll-restore is not as kuberoll writes it.', 'restore');
  if (/^v?3\.6\.[0-4]-/.test(record.controlPlane.etcdVersion ?? ''))
    throw new BootFailure('etcdctl: unknown flag: --data-dir', 'restore');
  const { spentClaims } = guest.world;
  const what = `restore-${id}-${guest.machine.name}`;
  if (spentClaims.has(what) || !(await claim(guest, record, what, disk))) return undefined;
  const snapshot = await readObject(guest, record, decodeURIComponent(object));
  if (hashOf('sha256', snapshot) !== sha256) {
    throw new BootFailure(`The snapshot's SHA-256 is not ${sha256}. Nothing was changed.`, 'restore');
  }
  spentClaims.add(what);
  const members = peers.split(',').map((peer) => {
    const [name = '', url = ''] = peer.split('=');
    return { name, address: new URL(url).hostname };
  });
  return { id, snapshot, members };
}

/** All that is the same on every master, and that the cluster-wide parts are made from. */
function revisionOf({ machine }: Guest): string {
  const shared = Object.entries(machine.metadata).filter(([key]) =>
    /^kuberoll-(kubeadm|patch-|addon-)/.test(key),
  );
  return hashOf('sha256', JSON.stringify(shared)).slice(0, 16);
}

export async function bootMaster(guest: Guest, record: BootRecord, version: string): Promise<void> {
  const { addresses, names, etcdVersion } = record.controlPlane;
  if (minorOf(version) >= 36 && /^v?3\.5\./.test(etcdVersion ?? ''))
    throw new BootFailure('flag provided but not defined: -feature-gates', 'etcd');
  const dataDisk = dataDiskOf(guest);
  step(guest, 'issuing certificates');
  const cluster = await clusterOf(guest, record);
  const restore = await restoreOf(guest, record, dataDisk);
  const mayFound = cluster.etcd.members.length === 0 && (await claim(guest, record, 'founder', dataDisk));
  const peers = addresses.filter((address) => address !== guest.machine.internalIp);
  await retry(guest, () => peers.map((peer) => blockedFrom(guest, peer, [2379, 2380])).find(Boolean) ?? true);

  step(guest, 'starting the control plane');
  guest.cluster = cluster;
  await cluster.bootMaster({
    ...kubeletOf(guest, 'kubeadm', version),
    names: [record.endpoint, ...names],
    etcdVersion: etcdVersion?.replace(/^v|-\d+$/g, ''),
    isAlone: addresses.length < 2,
    revision: revisionOf(guest),
    dataDisk,
    mayFound,
    mayCallKubelets: kubeletAccessOf(guest, cluster, version),
    restore,
    onOutcome(outcome) {
      const addon = refusedAddon(guest);
      if ('failed' in outcome) guest.log(`kuberoll-boot: failed: ${outcome.failed}: ${outcome.message}`);
      else if (addon) guest.log(`kuberoll-boot: failed: addon: Waited 300s for the add-on ${addon}`);
      else ready(guest, record, outcome.how);
    },
  });
  openPorts(guest, cluster);
  if (guest.isOn) scheduleBackups(guest, record, cluster);
}
