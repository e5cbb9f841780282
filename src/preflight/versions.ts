import { checkFirstEtcd, obsoleteSettings } from '../boot/new-cluster.ts';
import { isMasterNode } from '../cluster/kubernetes.ts';
import { when } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { kubeletVersion } from '../kube/types.ts';
import { isChecked } from '../release/removals.ts';
import { allowedLag, compareVersions, minorOf } from '../release/version.ts';
import type { Check, VersionStep } from './impact.ts';

/** Walks the steps in order, since the skew between API servers and kubelets has to hold after each. */
export const checkKubeletSkew: Check = ({ versions, nodes, masters }, { spec }) => {
  const kubernetes = nodes?.kubernetes ?? masters?.plane.kubernetes;
  if (!kubernetes) return [];
  const all = kubernetes.nodes.all();
  const workers = new Map(
    all
      .filter((node) => !isMasterNode(node, spec.name))
      .map((node) => [node.metadata.name, kubeletVersion(node)]),
  );
  // Behind a load balancer, the server that answered may not be the oldest.
  const peers = all
    .filter((node) => isMasterNode(node, spec.name))
    .flatMap((node) => kubeletVersion(node) ?? []);
  let [api = ''] = [kubernetes.version, ...when(peers.length > 1, ...peers)].sort(compareVersions);
  return versions.flatMap((step) => {
    const findings = step.role === 'master' ? skewOfMasters(step, api, workers) : skewOfNodes(step, api);
    if (step.role === 'master') api = step.to;
    for (const { metadata } of step.nodes) workers.set(metadata.name, step.to);
    return findings;
  });
};

function skewOfNodes({ name, to }: VersionStep, api: string): Finding[] {
  const goes = `${name} would run ${to}`;
  if (compareVersions(to, api) > 0) {
    return [
      error(
        'version-skew',
        `${goes}, which is newer than the master's ${api}.`,
        `Upgrade the master first: \`kuberoll upgrade -M ${to}\`.`,
      ),
    ];
  }
  const message = `${goes}, more than ${allowedLag(to)} minor versions behind the master's ${api}.`;
  return when(
    minorOf(api) - minorOf(to) > allowedLag(to),
    error('version-skew', message, 'Choose a newer version.'),
  );
}

function skewOfMasters(
  { from, to, isRollback }: VersionStep,
  api: string,
  workers: Map<string, string | undefined>,
): Finding[] {
  const namesWhere = (test: (kubelet: string) => boolean) =>
    [...workers].flatMap(([name, kubelet]) => (kubelet && test(kubelet) ? name : []));
  const ahead = namesWhere((kubelet) => minorOf(kubelet) > minorOf(to));
  if (ahead.length > 0 && (isRollback || minorOf(to) < minorOf(api))) {
    const command = isRollback ? 'kuberoll rollback -N' : `kuberoll upgrade -N ${to} --waive downgrade`;
    return [
      error(
        'version-skew',
        `Masters at ${to} would be older than ${listed(ahead)}.`,
        `Take the nodes back first, with \`${command}\`.`,
      ),
    ];
  }
  const [first, ...others] = namesWhere((kubelet) => minorOf(to) - minorOf(kubelet) > allowedLag(kubelet));
  if (!first || minorOf(to) <= minorOf(from ?? to)) return [];
  const message = `Masters at ${to} would be too far ahead of ${listed([first, ...others])} (${workers.get(first)}).`;
  return [error('version-skew', message, `Upgrade the nodes first: \`kuberoll upgrade -N ${from}\`.`)];
}

/** API servers never skip a minor version: each one migrates what the one before it stored. */
export const checkMinorSkip: Check = ({ versions }) =>
  versions.flatMap(({ role, from, to, isRollback }) => {
    if (role !== 'master' || isRollback) return [];
    if (!from)
      return error(
        'version-skew',
        'The version that a master runs is not known.',
        'Bring its API server back first.',
      );
    const between = Array.from(
      { length: minorOf(to) - minorOf(from) - 1 },
      (_, index) => `1.${minorOf(from) + 1 + index}`,
    );
    const steps = [...between.map((minor) => `release/stable-${minor}`), to].map(
      (step) => `\`kuberoll upgrade ${step}\``,
    );
    const message = `The masters would go from ${from} to ${to}, and skip ${listed(between, 9)}.`;
    return when(
      between.length > 0,
      error('version-skew', message, `Take one minor version at a time: ${steps.join(', then ')}.`),
    );
  });

export const checkDowngrade: Check = ({ versions }) =>
  versions
    .filter(({ from, to, isRollback }) => !isRollback && from && compareVersions(to, from) < 0)
    .map(({ name, from, to }) =>
      error(
        'downgrade',
        `${name} would go down from ${from} to ${to}.`,
        'Check the version. To undo the last upgrade, use `kuberoll rollback`.',
      ),
    );

/** What a minor version has removed is known for certain only where its real programs were asked. */
export const checkUncheckedStep: Check = ({ versions, creates }) =>
  versions
    .filter(({ from, to, isRollback }) => !isRollback && from && minorOf(to) > minorOf(from))
    .filter(({ to }) => !isChecked(minorOf(to)) && creates.some(({ boot }) => !boot.isCustom))
    .map(({ to }) =>
      warning(
        'unchecked-step',
        `The step to Kubernetes 1.${minorOf(to)} has not been checked against its real programs.`,
        'Look in its release notes for removed flags and feature gates that you use, and try it on a cluster that you can lose.',
      ),
    );

/** What an upgrade finds while it drafts its templates, for the roles that get their first. */
export const checkFirstVersion: Check = ({ infrastructure }, { spec }) => {
  if (!infrastructure) return [];
  const { version, masters, pools } = infrastructure;
  const roles = [masters, ...pools].filter(({ running }) => !running);
  return [
    ...(masters.running ? [] : checkFirstEtcd(spec, version)),
    ...roles.flatMap(({ subject }) => obsoleteSettings(spec, version, subject.role, subject.pool?.name)),
  ];
};
