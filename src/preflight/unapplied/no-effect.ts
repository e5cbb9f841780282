import { basename, resolve } from 'node:path';
import { bootOf, variablesOf } from '../../boot/boot.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { changedKeys } from '../../config/changed-keys.ts';
import { readConfigFile } from '../../config/file.ts';
import { unique, when } from '../../core/collections.ts';
import { type Finding, warning } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import { isPrivateVm } from '../../infrastructure/layout.ts';
import { ROLLED_SETTINGS } from '../../machine/settings.ts';
import { machineOf } from '../../machine/user-metadata.ts';
import { COMPONENTS, componentsIn, imagesOfComponent } from '../../release/components.ts';
import { NEWEST_VERSION } from '../../release/pins.ts';
import { type Running, sizeOf } from './running.ts';

// Keys that no command can bring to these machines.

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

const noEffect = (keys: string[], why: string): Finding[] =>
  when(
    keys.length > 0,
    warning(
      'no-effect',
      `${listed(keys)} cannot take effect: ${why}.`,
      'Leave that out of the cluster file.',
    ),
  );

export async function withNoEffect(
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

export function idleComponents({ spec }: Cluster, roles: Running[]): Finding[] {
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

export function idleNetwork({ spec }: Cluster, [role]: Running[]): Finding[] {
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
export async function overridden({ spec: { file = '', dir, given } }: Cluster): Promise<Finding[]> {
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
