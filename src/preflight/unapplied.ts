import { basename, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { addonIn, addonsOf, withAddons } from '../boot/addons.ts';
import { bootOf, variablesOf } from '../boot/boot.ts';
import { featuresOf } from '../boot/new-cluster.ts';
import { leftoverKeys } from '../boot/restate.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import { changedKeys } from '../config/changed-keys.ts';
import { readConfigFile } from '../config/file.ts';
import { shareable } from '../config/shareable.ts';
import { pick, sum, unique, when } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { type Finding, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { liveMetadata } from '../gce/metadata.ts';
import { inGlobal, locate } from '../gce/paths.ts';
import { bootDiskOf, type InstanceProperties, type InstanceTemplate } from '../gce/types.ts';
import { idealGroups, ownSize } from '../infrastructure/groups.ts';
import { isPrivateVm } from '../infrastructure/layout.ts';
import { propertiesInFile } from '../infrastructure/roles.ts';
import { TEMPLATE_LABEL } from '../machine/body.ts';
import { ROLLED_SETTINGS, settingsOf, withSettings } from '../machine/settings.ts';
import { machineOf, type Subject, userMetadata } from '../machine/user-metadata.ts';
import { fitMetadata } from '../metadata/fit.ts';
import { COMPONENTS, componentsIn, imagesOfComponent } from '../release/components.ts';
import { NEWEST_VERSION } from '../release/pins.ts';
import { type Check, findEach } from './impact.ts';
import { checkMasterDisks } from './up/fixed.ts';

// No key of a cluster file is ignored in silence. `up` and `upgrade` name what they leave for `apply`, and all
// three name what has no effect on these machines at all.

type Command = 'up' | 'upgrade' | 'apply';

const COMMANDS: Record<string, Command> = {
  up: 'up',
  'kube-up.sh': 'up',
  upgrade: 'upgrade',
  'upgrade.sh': 'upgrade',
  apply: 'apply',
};

/** Stored keys that only a new template brings to a machine. The live cluster tells of the settings in the table. */
const RENDERED =
  /^(pins|images|registry|downloads|kubeadm)\b|^nodePools\.[^.]+\.(nodeLabels|nodeTaints|kubeadm)\b/;
/** Stored keys that stand for resources around the machines. */
const AROUND =
  /^(network\.(?!proxyUrl)|deletionProtection$|components\.|images\.(cloud-|gcp-|csi-|cluster-))|\.autoscaling\./;
/** Keys that a flag may override, or whose variable has a warning of its own. */
const OF_A_RUN = /^(upgrade|limit|state|context|project|name)\b/;
/** Keys that work on any group, whoever made it. */
const OF_ANY_MACHINE = [
  'name',
  'count',
  'group',
  'prefix',
  'metadata',
  'kubeEnv',
  'upgrade',
  ...ROLLED_SETTINGS,
];

/** The masters, or one pool, with what they run. */
interface Running {
  subject: Subject;
  /** Its key in the file. */
  key: string;
  live: InstanceProperties;
  groups: Group[];
}

export const checkUnapplied: Check = async (_, cluster) => {
  const command = COMMANDS[cluster.command];
  if (!command || (!cluster.spec.file && command !== 'up')) return [];
  const roles = await observeRoles(cluster);
  const isOwn = ({ subject, live }: Running) => bootOf(live).record !== undefined && !subject.pool?.group;
  const left = command === 'apply' ? [] : await findLeft(cluster, command, roles.filter(isOwn));
  const idle = await findEach(roles, (role) => withNoEffect(cluster, role, isOwn(role)));
  const message = `\`${command}\` leaves these as they are, though ${cluster.spec.file ?? 'the spec'} asks for something else: ${listed(left, 20)}.`;
  return [
    ...(await checkMasterDisks(cluster)),
    ...when(left.length > 0, warning('not-applied', message, 'Run `kuberoll apply`.')),
    ...idle,
    ...(command === 'apply' ? await overridden(cluster) : []),
    ...idleNetwork(cluster, roles),
    ...idleComponents(cluster, roles),
  ];
};

async function observeRoles({ spec, compute, masters, existingGroups }: Cluster): Promise<Running[]> {
  const [[master], all] = await Promise.all([masters(), existingGroups()]);
  const label = master?.vm.labels?.[TEMPLATE_LABEL];
  // A VM does not say what its boot disk was made from.
  const template = label
    ? await compute.find<InstanceTemplate>(inGlobal(spec.project, 'instanceTemplates', label))
    : undefined;
  const ofMasters =
    (template && withAddons(template.properties, addonsOf(master?.vm ?? {}))) ??
    (bootOf(master?.vm ?? {}).record ? undefined : master?.vm);
  const pools = spec.nodePools.flatMap((pool): Running | [] => {
    const groups = all.filter((group) => group.pool === pool);
    const live = groups[0]?.template.properties;
    return live ? { subject: { role: 'node', pool }, key: `nodePools.${pool.name}`, live, groups } : [];
  });
  return ofMasters
    ? [{ subject: { role: 'master' }, key: 'masters', live: ofMasters, groups: [] }, ...pools]
    : pools;
}

async function findLeft(cluster: Cluster, command: Command, roles: Running[]): Promise<string[]> {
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
  // The stored spec has no `etcd`.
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

async function sizeOf({ journal }: Cluster, groups: Group[]): Promise<number> {
  const records = await journal();
  return sum(groups, ({ manager }) => ownSize(manager, records));
}

const noEffect = (keys: string[], why: string): Finding[] =>
  when(
    keys.length > 0,
    warning(
      'no-effect',
      `${listed(keys)} cannot take effect: ${why}.`,
      'Leave that out of the cluster file.',
    ),
  );

async function withNoEffect(
  cluster: Cluster,
  { subject, key, live, groups }: Running,
  isOwn: boolean,
): Promise<Finding[]> {
  const machine = machineOf(cluster.spec, subject);
  const isOtherSize =
    subject.pool?.count !== undefined && subject.pool.count !== (await sizeOf(cluster, groups));
  const set = unique(changedKeys({}, machine).map((name) => name.replace(/\..*/, '')));
  const foreign = [...set.filter((name) => !OF_ANY_MACHINE.includes(name)), ...when(isOtherSize, 'count')];
  const named = (names: string[]) => names.map((name) => `${key}.${name}`);
  return [
    ...noEffect(
      named(when(set.includes('kubeEnv') && (isOwn || variablesOf(live).size === 0), 'kubeEnv')),
      'these machines have no kube-env',
    ),
    ...(isOwn
      ? noEffect(
          named(
            when(
              isOtherSize && (subject.pool?.autoscaling ?? groups.some(({ autoscaler }) => autoscaler)),
              'count',
            ),
          ),
          'an autoscaler sets its size',
        )
      : noEffect(named(foreign), 'kuberoll did not make these machines, and keeps that as it is')),
  ];
}

function idleComponents({ spec }: Cluster, roles: Running[]): Finding[] {
  const keys = changedKeys({}, { components: spec.components, etcd: { schedule: spec.etcd.schedule } });
  const isForeign = roles.length > 0 && !roles.some(({ live }) => bootOf(live).record);
  const images = COMPONENTS.filter((name) => !componentsIn(spec).includes(name))
    .flatMap((name) => imagesOfComponent(name, NEWEST_VERSION))
    .flatMap(({ name }) => when(spec.images[name], `images.${name}`));
  return [
    ...noEffect(when(isForeign, ...keys), 'kuberoll did not make this cluster'),
    ...noEffect(images, 'the file does not turn that component on'),
  ];
}

function idleNetwork({ spec }: Cluster, [role]: Running[]): Finding[] {
  const isPublic = role && bootOf(role.live).record && !isPrivateVm(role.live);
  const mirror = role && bootOf(role.live).record?.mirror;
  const kept = [
    ...when(mirror?.registry && !spec.registry, 'registry'),
    ...when(mirror?.downloads && !spec.downloads, 'downloads'),
  ];
  return [
    ...noEffect(when(isPublic && spec.network.nat, 'network.nat'), 'only a private cluster has a Cloud NAT'),
    ...when(
      spec.file && kept.length > 0,
      warning(
        'not-applied',
        `${spec.file} has no ${listed(kept)}, and the cluster keeps the mirror that it uses.`,
        'Name that mirror in the file, or another.',
      ),
    ),
  ];
}

/** A variable beats the file, in `apply` as in every command. There, one that was left in the shell is the likelier cause. */
async function overridden({ spec: { file = '', dir, given } }: Cluster): Promise<Finding[]> {
  const { data } = await readConfigFile(resolve(dir, basename(file)));
  const written = changedKeys({}, data).filter((key) => !OF_A_RUN.test(key));
  const keys = changedKeys(data, given).filter((key) => written.includes(key));
  const message = `A variable overrides ${listed(keys, 20)} of ${file}.`;
  return when(
    keys.length > 0,
    warning(
      'not-applied',
      message,
      'If the file is meant, unset it. docs/configuration.md lists the variables.',
    ),
  );
}

export const unlistedPool = ({ name, path, members }: Group): Finding =>
  warning(
    'unlisted-pool',
    `${name} in ${locate(path).zone}, with ${counted(members.length, 'node')}, is this cluster's, but belongs to none of its pools. It keeps running, and is not upgraded.`,
    'Put its pool back in the cluster file, or delete it with `kuberoll apply --prune`.',
  );

/** `apply` tells of these where it decides what to prune. */
export const checkUnlisted: Check = async (_, { command, existingGroups }) =>
  COMMANDS[command] && command !== 'apply'
    ? (await existingGroups()).filter(({ isUnlisted }) => isUnlisted).map(unlistedPool)
    : [];
