import { isDeepStrictEqual } from 'node:util';
import { addonIn } from '../../boot/addons.ts';
import { bootOf } from '../../boot/boot.ts';
import { featuresOf } from '../../boot/new-cluster.ts';
import { leftoverKeys } from '../../boot/restate.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { changedKeys } from '../../config/changed-keys.ts';
import { shareable } from '../../config/shareable.ts';
import { pick, unique, when } from '../../core/collections.ts';
import { unless } from '../../core/errors.ts';
import { liveMetadata } from '../../gce/metadata.ts';
import { locate } from '../../gce/paths.ts';
import { bootDiskOf } from '../../gce/types.ts';
import { idealGroups } from '../../infrastructure/groups.ts';
import { propertiesInFile } from '../../infrastructure/roles.ts';
import { ROLLED_SETTINGS, settingsOf, withSettings } from '../../machine/settings.ts';
import { machineOf, userMetadata } from '../../machine/user-metadata.ts';
import { fitMetadata } from '../../metadata/fit.ts';
import { type Running, sizeOf } from './running.ts';

// What `up` and `upgrade` leave for `apply`.

type Command = 'up' | 'upgrade';

/** Stored keys that only a new template brings to a machine. The live cluster tells of the settings in the table. */
const RENDERED =
  /^(pins|images|registry|downloads|kubeadm)\b|^nodePools\.[^.]+\.(nodeLabels|nodeTaints|kubeadm)\b/;
/** Stored keys that stand for resources around the machines. */
const AROUND =
  /^(network\.(?!proxyUrl)|deletionProtection$|components\.|images\.(cloud-|gcp-|csi-|cluster-))|\.autoscaling\./;
export async function findLeft(cluster: Cluster, command: Command, roles: Running[]): Promise<string[]> {
  if (roles.length === 0) return [];
  const { spec } = cluster;
  const stored = (await unless(['bad-state'], cluster.stored()))?.content;
  const given = (await shareable(spec, stored)).spec;
  const isKnown = (key: string) =>
    !key.startsWith('nodePools.') || roles.some((role) => key.startsWith(`${role.key}.`));
  const ofStored = changedKeys(stored?.spec ?? given, given).filter(
    (key) => isKnown(key) && (command === 'up' ? RENDERED : AROUND).test(key),
  );
  const ofRoles = await Promise.all(
    roles.map(async (role) => {
      const parts = [
        ...(await leftSettings(cluster, command, role)),
        ...(await leftMetadata(cluster, command, role)),
        ...(await leftShape(cluster, command, role)),
        ...leftFeatures(cluster, role),
      ];
      return when(parts.length > 0, `${role.key} (${parts.join(', ')})`);
    }),
  );
  return [...ofRoles.flat(), ...ofStored];
}

async function leftSettings(
  cluster: Cluster,
  command: Command,
  { subject, live }: Running,
): Promise<string[]> {
  const given = pick(machineOf(cluster.spec, subject), (key) => ROLLED_SETTINGS.includes(key));
  const wanted = await propertiesInFile(cluster, subject, live);
  const image = given.image && bootDiskOf(wanted)?.sourceImage;
  const [has, needs] = [command === 'upgrade' ? withSettings(live, { ...given, image }) : live, wanted].map(
    settingsOf,
  );
  return unique([...(has?.keys() ?? []), ...(needs?.keys() ?? [])]).filter(
    (label) => has?.get(label) !== needs?.get(label),
  );
}

/** An upgrade sets metadata and keeps what is left out, and `up` does neither. */
async function leftMetadata(
  { spec, cwd }: Cluster,
  command: Command,
  { subject, live }: Running,
): Promise<string[]> {
  // The stored spec has no scripts.
  if (!spec.file) return [];
  const { version, nodeLabels, nodeTaints } = bootOf(live).record ?? {};
  const metadata = liveMetadata(live);
  const given = await userMetadata(spec, {}, cwd)(subject, version);
  const isChanged = ({ key, value }: { key: string; value: string }) => metadata.get(key) !== value;
  const changed = command === 'up' ? fitMetadata('', given, spec.limit).entries.filter(isChanged) : [];
  const dropped = leftoverKeys(
    metadata,
    given.map(({ key }) => key),
  );
  const isKept = (was: object = {}, now?: object) =>
    command === 'upgrade' && !now && Object.keys(was).length > 0;
  return [
    ...[...changed.map(({ key }) => key), ...dropped].map(inWords),
    ...when(isKept(nodeLabels, subject.pool?.nodeLabels), 'nodeLabels'),
    ...when(isKept(nodeTaints, subject.pool?.nodeTaints), 'nodeTaints'),
  ];
}

const FEATURE_KEYS = {
  backups: 'etcd.schedule',
  cloudController: 'components.cloudController',
  scalesFromZero: 'autoscaling',
};

function leftFeatures({ spec }: Cluster, { subject, live }: Running): string[] {
  // The stored spec has no `etcd.schedule`.
  if (!spec.file) return [];
  const [has, needs] = [bootOf(live).record, featuresOf(spec, subject.pool)];
  return (Object.keys(FEATURE_KEYS) as (keyof typeof FEATURE_KEYS)[])
    .filter((feature) => !isDeepStrictEqual(has?.[feature], needs[feature]))
    .map((feature) => FEATURE_KEYS[feature]);
}

function inWords(key: string): string {
  const step = /^kuberoll-(before|after)$/.exec(key)?.[1];
  return addonIn(key) ? `addons.${addonIn(key)}` : step ? `steps.${step}` : `metadata.${key}`;
}

async function leftShape(
  cluster: Cluster,
  command: Command,
  { subject: { pool }, live, groups }: Running,
): Promise<string[]> {
  const { spec } = cluster;
  if (!pool) {
    const count = bootOf(live).record?.controlPlane?.addresses.length;
    return when(command === 'upgrade' && (spec.masters.count ?? count) !== count, 'count');
  }
  const size = await sizeOf(cluster, groups);
  const { count = size } = pool;
  // `up` grows a pool, into new zones too.
  const isGrown = command === 'up' && count > size && !pool.autoscaling;
  const ideal = idealGroups(spec, pool, count).map(({ path }) => path);
  const lacking = isGrown ? [] : ideal.filter((path) => !groups.some((group) => group.path === path));
  const misfits = [...lacking, ...groups.map(({ path }) => path).filter((path) => !ideal.includes(path))];
  const isInBoth = (path: string) =>
    [ideal, groups.map((group) => group.path)].every((paths) =>
      paths.some((one) => locate(one).zone === locate(path).zone),
    );
  return [
    ...when(
      count !== size && !isGrown && !pool.autoscaling && !groups.some(({ autoscaler }) => autoscaler),
      'count',
    ),
    ...unique(misfits.map((path) => (isInBoth(path) ? 'maxPerGroup' : 'zones'))),
  ];
}
