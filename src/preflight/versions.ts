import { error } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { cordonMark } from '../kube/marks.ts';
import { isReady, kubeletVersion } from '../kube/types.ts';
import { allowedLag, compareVersions, minorOf } from '../release/version.ts';
import type { Check } from './impact.ts';

export const checkSkew: Check = ({ groups, masterVersion }) =>
  groups.flatMap(({ group, target: { version } }) => {
    if (!version) return [];
    const goes = `${group.name} would run ${version}`;
    if (compareVersions(version, masterVersion) > 0) {
      return error(
        'version-skew',
        `${goes}, which is newer than the master's ${masterVersion}.`,
        `Upgrade the master first: \`kuberoll upgrade -M ${version}\`.`,
      );
    }
    const mostBehind = allowedLag(version);
    if (minorOf(masterVersion) - minorOf(version) <= mostBehind) return [];
    return error(
      'version-skew',
      `${goes}, more than ${mostBehind} minor versions behind the master's ${masterVersion}.`,
      'Choose a newer version.',
    );
  });

export const checkDowngrade: Check = ({ kind, groups, cluster }) =>
  groups.flatMap(({ group, target: { version }, outdated, record, resumed }) => {
    if (kind !== 'upgrade' || !version) return [];
    // Nodes that an unfinished upgrade moved up may come down again.
    const settled = outdated.filter((member) => !resumed || member.template === record.former);
    const running = settled.flatMap(({ path }) => kubeletVersion(cluster.nodes.of(path)) ?? []);
    const newer = running.find((other) => compareVersions(version, other) < 0);
    if (!newer) return [];
    return error(
      'downgrade',
      `${group.name} would go down from ${newer} to ${version}.`,
      'Check the version. To undo the last upgrade, use `kuberoll rollback`.',
    );
  });

/** Only the user's script can give a custom group its version. If that has not changed, no roll will. */
export const checkVersionCarried: Check = ({ groups, cluster }) =>
  groups.flatMap(({ group, target, outdated }) => {
    const unmoved = outdated.filter(({ template, path }) => {
      const node = cluster.nodes.of(path);
      return template === target.path && isReady(node) && !cordonMark(node);
    });
    if (target.boot !== 'custom' || unmoved.length === 0) return [];
    return error(
      'version-unused',
      `Nothing makes ${group.name} run ${target.version}: ${listed(unmoved.map(({ name }) => name))} booted another version from the same template.`,
      `Give pool ${group.pool.name} a *.liquid script that uses {{ version }}, or leave the pool out with --pool.`,
    );
  });
