import type { Cluster } from '../cluster/cluster.ts';
import type { Code } from '../core/codes.ts';
import { unique, uniqueBy } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { howToWaive } from '../session/session.ts';
import { checkCapacity } from './capacity.ts';
import { checkBarePods, checkEmptyDir, checkLocalVolumes } from './data-loss.ts';
import { checkPdbs } from './pdbs.ts';
import { checkExpiry } from './expiry.ts';
import {
  checkAutoscalers,
  checkNodeFinalizers,
  checkOverrides,
  checkOwnGroups,
  checkVersionCarried,
} from './groups.ts';
import { checkHooks } from './hooks.ts';
import { type Check, findEach, type Impact } from './impact.ts';
import {
  checkDataDisks,
  checkDeletionProtection,
  checkDownloads,
  checkImages,
  checkMachineTypes,
  checkQuotas,
} from './machines.ts';
import { checkEtcd, checkMasterHealth, checkRemoval } from './master-health.ts';
import { checkMasterNodes, checkNodeHealth } from './node-health.ts';
import { checkIam, checkRbac } from './permissions.ts';
import { checkEtcdOnMasters, checkRestorable } from './restore.ts';
import { checkBucket } from './up/bucket.ts';
import {
  checkFixed,
  checkMastersRun,
  checkNotApplied,
  checkRemains,
  checkMasterSlots,
  checkSources,
} from './up/existing.ts';
import { checkEgress, checkRanges } from './up/network.ts';
import { checkOwnership } from './up/ownership.ts';
import { checkDowngrade, checkKubeletSkew, checkMinorSkip } from './versions.ts';

// Every check, for every command. To add one, write it and give it a row.

interface Row {
  run: Check;
  /** The code of its findings that `--waive` overrules. The rest describe what cannot work at all. */
  waivable?: Code[];
  /** A name that waives this check alone, where several share a code. */
  waiver?: string;
}

/** For a check that is about the state of one kind of plan. */
function of<Part extends 'nodes' | 'masters' | 'removal' | 'restore' | 'infrastructure'>(
  part: Part,
  check: (plan: NonNullable<Impact[Part]>, cluster: Cluster) => ReturnType<Check>,
): Check {
  return (impact, cluster) => (impact[part] ? check(impact[part], cluster) : []);
}

const CHECKS: Row[] = [
  { run: ({ findings }) => findings, waivable: ['artifacts', 'quota'] },
  { run: of('infrastructure', checkOwnership) },
  { run: of('infrastructure', checkRemains) },
  { run: of('infrastructure', checkFixed) },
  { run: of('infrastructure', checkNotApplied) },
  { run: of('infrastructure', checkMasterSlots) },
  { run: of('infrastructure', checkSources) },
  { run: of('infrastructure', checkMastersRun) },
  { run: of('infrastructure', checkRanges) },
  { run: of('infrastructure', checkEgress) },
  { run: of('infrastructure', checkBucket), waivable: ['bucket-access', 'permissions'] },
  { run: checkMinorSkip, waivable: ['version-skew'], waiver: 'minor-skip' },
  { run: checkKubeletSkew, waivable: ['version-skew'], waiver: 'kubelet-skew' },
  { run: checkDowngrade, waivable: ['downgrade'] },
  { run: of('masters', checkMasterHealth), waivable: ['health'] },
  { run: of('masters', checkEtcd), waivable: ['etcd-access'] },
  { run: of('removal', checkRemoval) },
  { run: of('restore', checkEtcdOnMasters) },
  { run: of('restore', checkRestorable), waivable: ['version-skew'], waiver: 'backup-skew' },
  { run: of('nodes', checkVersionCarried) },
  { run: of('nodes', checkMasterNodes), waivable: ['health'] },
  { run: of('nodes', checkNodeHealth), waivable: ['health'] },
  { run: of('nodes', checkOwnGroups), waivable: ['foreign-group'] },
  { run: of('nodes', checkOverrides) },
  { run: of('nodes', checkAutoscalers), waivable: ['autoscaler'] },
  { run: checkPdbs, waivable: ['disruption-budget', 'budget-overlap'] },
  { run: checkBarePods, waivable: ['bare-pods'] },
  { run: checkEmptyDir, waivable: ['empty-dir'] },
  { run: checkLocalVolumes, waivable: ['local-volumes'] },
  { run: checkCapacity, waivable: ['capacity'] },
  { run: checkNodeFinalizers },
  { run: checkDeletionProtection },
  { run: checkDataDisks },
  { run: checkImages },
  { run: checkMachineTypes },
  { run: checkDownloads, waivable: ['artifacts'] },
  { run: checkQuotas, waivable: ['quota'] },
  { run: checkExpiry, waivable: ['expiry'] },
  { run: checkIam, waivable: ['permissions'] },
  { run: checkRbac, waivable: ['permissions'] },
  { run: checkHooks, waivable: ['hooks'] },
];

const WAIVERS = unique(CHECKS.flatMap(({ waivable = [], waiver = [] }) => [waivable, waiver].flat())).sort();

export function assertWaivable(names: string[]): void {
  const unknown = names.find((name) => !WAIVERS.includes(name));
  if (unknown === undefined) return;
  throw failure(
    'bad-waiver',
    `There is no check named ${JSON.stringify(unknown)} to waive.`,
    `The checks are ${listed(WAIVERS, Infinity)}.`,
  );
}

/** All findings at once. A waived one is still shown, and one that could be waived says how. */
export async function preflight(impact: Impact, cluster: Cluster): Promise<Finding[]> {
  const { waive } = cluster.spec.upgrade;
  const findings = await findEach(CHECKS, async ({ run, waivable, waiver }) =>
    (await run(impact, cluster)).map((finding): Finding => {
      const { severity, code, remedy = '' } = finding;
      if (!waivable?.includes(code)) return finding;
      if (waive.some((name) => name === code || name === waiver))
        return { ...finding, severity: 'notice', remedy: 'This check is waived.' };
      const how = `To go on regardless: ${howToWaive(cluster.command, waiver ?? code)}.`;
      return severity === 'error' ? { ...finding, remedy: `${remedy} ${how}`.trim() } : finding;
    }),
  );
  // Masters and nodes share some images, and groups some zones.
  return uniqueBy(findings, (finding) => JSON.stringify(finding));
}
