import { unique } from '../../../core/collections.ts';
import { isFinished } from '../model/facts.ts';
import { hashOf } from '../model/names.ts';
import type { Node, Pod, Volume } from '../model/objects.ts';
import type { Store } from '../model/store.ts';
import { control, type World } from '../world.ts';
import { volumesOf } from './claims.ts';

function diskName({ csi, gcePersistentDisk }: Volume['spec']): string[] {
  if (csi) return [`kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`];
  return gcePersistentDisk ? [`kubernetes.io/gce-pd/${gcePersistentDisk.pdName}`] : [];
}

/** The disks that must be attached before the pod can start, named as in a Node's status. */
export function disksOf(store: Store, pod: Pod): string[] {
  return [...volumesOf(store, pod).map(({ spec }) => spec), ...(pod.spec.volumes ?? [])].flatMap(diskName);
}

export function attachedTo(node: Node | undefined): string[] {
  return (node?.status.volumesAttached ?? []).map(({ name }) => name);
}

function wantedOn(store: Store, node: Node): string[] {
  const pods = store.podsOn(node.metadata.name).filter((pod) => !isFinished(pod));
  return unique(pods.flatMap((pod) => disksOf(store, pod)));
}

function setAttached(store: Store, node: Node, disks: string[]): void {
  const volumesAttached = disks.map((name) => ({ name, devicePath: '' }));
  store.nodes.update(node, { status: { volumesAttached: disks.length > 0 ? volumesAttached : undefined } });
}

function recordAttachment(store: Store, nodeName: string, disk: string, attached: boolean): void {
  const attachments = store.table('volumeattachments');
  const name = `csi-${hashOf([disk, nodeName], 64)}`;
  const volume = store.volumes.all().find(({ spec }) => diskName(spec).includes(disk));
  if (!attached || !volume?.spec.csi) return attachments.remove(attachments.get(name));
  const source = { persistentVolumeName: volume.metadata.name };
  attachments.upsert({
    metadata: { name },
    spec: { attacher: volume.spec.csi.driver, nodeName, source },
    status: { attached },
  });
}

function attachAndDetach({ store, loop, timings }: World, node: Node): void {
  const [wanted, attached] = [wantedOn(store, node), attachedTo(node)];
  const isFree = (disk: string) => !store.nodes.all().some((other) => attachedTo(other).includes(disk));
  const due = wanted.filter((disk) => !attached.includes(disk) && isFree(disk));
  if (due.length > 0) setAttached(store, node, [...attached, ...due]);
  for (const disk of attached.filter((each) => !wanted.includes(each))) {
    loop.after(`detach ${disk}`, timings.detachMs, () => {
      const latest = store.nodes.latest(node);
      if (!latest || wantedOn(store, latest).includes(disk)) return;
      const kept = attachedTo(latest).filter((other) => other !== disk);
      setAttached(store, latest, kept);
    });
  }
}

export function runVolumes(world: World): void {
  const { store } = world;
  const revisit = control(world, 'volumes', store.nodes, (node) => attachAndDetach(world, node));
  store.pods.onChange(({ object: { spec } }) => spec.volumes && revisit(store.nodes.get(spec.nodeName)));
  store.nodes.onChange(({ type, object, former }) => {
    const [before, after] = [attachedTo(former), type === 'DELETED' ? [] : attachedTo(object)];
    const freed = before.filter((disk) => !after.includes(disk));
    for (const disk of [...freed, ...after])
      recordAttachment(store, object.metadata.name, disk, after.includes(disk));
    // Another node may have been waiting for the disk.
    if (freed.length > 0) store.nodes.all().forEach(revisit);
  });
}
