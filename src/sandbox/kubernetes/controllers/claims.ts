import type { Claim, Node, Pod, Volume } from '../model/objects.ts';
import type { Store } from '../model/store.ts';
import { control, type World } from '../world.ts';
import { ZONE_LABELS, zoneOf } from './placement.ts';

const DRIVER = 'pd.csi.storage.gke.io';
const CSI_SINCE = 13;

/** One entry for each claim that the pod names; `undefined` where there is no such claim. */
export function claimsOf(store: Store, { metadata, spec }: Pod): (Claim | undefined)[] {
  const names = (spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
  return names.map((name) => store.claims.get(name, metadata.namespace));
}

export function volumesOf(store: Store, pod: Pod): Volume[] {
  return claimsOf(store, pod).flatMap((claim) => store.volumes.get(claim?.spec.volumeName) ?? []);
}

function bind(store: Store, claim: Claim, volume: Volume): void {
  const { name, namespace, uid } = claim.metadata;
  const status = { phase: 'Bound' };
  store.volumes.update(volume, {
    spec: { claimRef: { kind: 'PersistentVolumeClaim', name, namespace, uid } },
    status,
  });
  store.claims.update(claim, { spec: { volumeName: volume.metadata.name }, status });
}

/** The volume that the claim names, else one that is reserved for it, else any free one of its class. */
function existingVolumeFor({ volumes }: Store, { metadata, spec }: Claim): Volume | undefined {
  if (spec.volumeName) return volumes.get(spec.volumeName);
  const isReserved = ({ spec: { claimRef } }: Volume) =>
    claimRef?.name === metadata.name && claimRef.namespace === metadata.namespace;
  const isFree = ({ spec: { claimRef, storageClassName = '' } }: Volume) =>
    !claimRef && storageClassName === (spec.storageClassName ?? '');
  return volumes.all().find(isReserved) ?? volumes.all().find(isFree);
}

function newDisk(name: string, zone: string, minor: number) {
  if (minor < CSI_SINCE)
    return { labels: { [ZONE_LABELS[1]]: zone }, spec: { gcePersistentDisk: { pdName: name } } };
  const inZone = { matchExpressions: [{ key: ZONE_LABELS[0], operator: 'In', values: [zone] }] };
  return {
    spec: {
      csi: { driver: DRIVER, volumeHandle: name },
      nodeAffinity: { required: { nodeSelectorTerms: [inZone] } },
    },
  };
}

/** Gives each claim that is still unbound a new disk, in the zone of its first consumer. */
export function provision({ store, minor }: World, pod: Pod, node: Node): void {
  for (const claim of claimsOf(store, pod)) {
    if (!claim || claim.spec.volumeName) continue;
    const name = `pvc-${claim.metadata.uid}`;
    const { labels, spec } = newDisk(name, zoneOf(node) ?? '', minor());
    const { accessModes, resources } = claim.spec;
    bind(
      store,
      claim,
      store.volumes.create({
        metadata: { name, labels },
        spec: { ...spec, accessModes, capacity: resources?.requests },
      }),
    );
  }
}

export function bindToExisting(store: Store, claim: Claim): void {
  const volume = existingVolumeFor(store, claim);
  if (volume) bind(store, claim, volume);
}

export function runClaims(world: World): void {
  const { store } = world;
  const revisit = control(world, 'bind', store.claims, (claim) => bindToExisting(store, claim));
  store.volumes.onChange(({ type }) => {
    if (type === 'ADDED')
      store.claims
        .all()
        .filter(({ spec }) => !spec.volumeName || !store.volumes.get(spec.volumeName)?.spec.claimRef)
        .forEach(revisit);
  });
}
