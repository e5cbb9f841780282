import { error } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import { kubeletVersion } from '../../kube/types.ts';
import { allowedLag, compareVersions, minorOf } from '../../release/version.ts';
import { isMasterNode } from '../../cluster/kubernetes.ts';
import { versionOf } from '../../cluster/masters.ts';
import type { Check } from './facts.ts';

/** API servers never skip a minor version: each one migrates what the one before it stored. */
export const checkStep: Check = ({ kind, due }) => {
  const findings = due.flatMap(({ master, entry, version }) => {
    const { formerVersion: from } = entry;
    if (kind !== 'upgrade' || !version) return [];
    if (!from)
      return error(
        'version-skew',
        `The version that ${master.name} runs is not known.`,
        'Bring its API server back first.',
      );
    const running = versionOf(master.vm) ?? from;
    if (compareVersions(version, from) < 0 || minorOf(version) < minorOf(running)) {
      return error(
        'downgrade',
        `The masters would go down from ${running} to ${version}.`,
        'Check the version. To undo the last upgrade, use `kuberoll rollback`.',
      );
    }
    const between = Array.from(
      { length: Math.max(0, minorOf(version) - minorOf(from) - 1) },
      (_, index) => minorOf(from) + 1 + index,
    );
    if (between.length === 0) return [];
    const steps = [...between.map((minor) => `release/stable-1.${minor}`), version].map(
      (step) => `\`kuberoll upgrade ${step}\``,
    );
    const message = `The masters would go from ${from} to ${version}, and skip ${listed(
      between.map((minor) => `1.${minor}`),
      9,
    )}.`;
    return error('version-skew', message, `Take one minor version at a time: ${steps.join(', then ')}.`);
  });
  return findings.slice(0, 1);
};

/** The nodes have to work with the new masters until they are rolled themselves. */
export const checkKubelets: Check = ({ kind, due, survey, session }) => {
  const version = due[0]?.version;
  if (kind !== 'upgrade' || !version) return [];
  const tooOld = (survey.cluster?.nodes.all() ?? []).filter((node) => {
    const own = kubeletVersion(node) ?? version;
    return !isMasterNode(node, session.spec.name) && minorOf(version) - minorOf(own) > allowedLag(own);
  });
  const isStep = minorOf(version) - minorOf(due[0]?.entry.formerVersion ?? version) === 1;
  if (tooOld.length === 0 || !isStep) return [];
  const message = `Masters at ${version} would be too far ahead of ${listed(tooOld.map(({ metadata }) => metadata.name))} (${kubeletVersion(tooOld[0])}).`;
  return [
    error(
      'version-skew',
      message,
      `Upgrade the nodes first: \`kuberoll upgrade -N ${due[0]?.entry.formerVersion}\`.`,
    ),
  ];
};
