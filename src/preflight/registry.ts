import type { Cluster } from '../cluster/cluster.ts';
import type { Code } from '../core/codes.ts';
import { unique, uniqueBy } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { howToWaive } from '../session/session.ts';
import { checkChangedAddons, checkFirstAddons } from './addons.ts';
import { checkOlderScripts } from './boot-scripts.ts';
import { checkCapacity } from './capacity.ts';
import { checkBarePods, checkEmptyDir, checkLocalVolumes } from './data-loss.ts';
import { checkDoNotEvict } from './do-not-evict.ts';
import { checkEtcdQuota } from './etcd-quota.ts';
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
import { type Check, findEach, type Impact, isRecovery } from './impact.ts';
import { checkKubeadmSettings } from './kubeadm-settings.ts';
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
import { checkRemovedApis } from './removed-apis.ts';
import { checkSingleReplicas } from './replicas.ts';
import { checkEtcdOnMasters, checkRestorable } from './restore.ts';
import { checkOrgPolicies } from './policies.ts';
import { checkDiskKeys, checkSeries } from './series.ts';
import { checkRouters, checkSharedVpc } from './shared-network.ts';
import { checkUnapplied, checkUnlisted } from './unapplied/checks.ts';
import { checkBucket } from './up/bucket.ts';
import { checkFixed, checkMastersRun, checkRemains, checkMasterSlots, checkSources } from './up/existing.ts';
import { checkDrift, checkPoolZones } from './up/fixed.ts';
import { checkEgress, checkRanges } from './up/network.ts';
import { checkOwnership } from './up/ownership.ts';
import {
  checkDowngrade,
  checkFirstVersion,
  checkKubeletSkew,
  checkMinorSkip,
  checkUncheckedStep,
} from './versions.ts';
import { waived } from './waivers.ts';
import { checkWebhooks } from './webhooks.ts';
import { withJoiningNodes } from './workloads/joining-nodes.ts';

// Every check, for every command. To add one, write it and give it a row.

interface Row {
  run: Check;
  /** The code of its findings that `--waive` overrules. The rest describe what cannot work at all. */
  waivable?: Code[];
  /** A name that waives this check alone, where several share a code. */
  waiver?: string;
  /** Its findings name their objects, and it can be waived for one of them. */
  byObject?: true;
}

/** For a check that is about the state of one kind of plan. */
function of<Part extends 'nodes' | 'masters' | 'removal' | 'restore' | 'infrastructure'>(
  part: Part,
  check: (plan: NonNullable<Impact[Part]>, cluster: Cluster) => ReturnType<Check>,
): Check {
  return (impact, cluster) => (impact[part] ? check(impact[part], cluster) : []);
}

const CHECKS: Row[] = [
  {
    run: ({ findings }) => findings,
    waivable: ['addon', 'artifacts', 'component-in-use', 'quota', 'removed-setting'],
  },
  { run: of('infrastructure', checkOwnership) },
  { run: of('infrastructure', checkRemains) },
  { run: of('infrastructure', checkFixed) },
  { run: of('infrastructure', checkPoolZones) },
  { run: of('infrastructure', checkDrift) },
  { run: checkUnapplied },
  { run: checkUnlisted },
  { run: of('infrastructure', checkMasterSlots) },
  { run: of('infrastructure', checkSources) },
  { run: of('infrastructure', checkMastersRun) },
  { run: of('infrastructure', checkRanges) },
  { run: of('infrastructure', checkEgress) },
  { run: of('infrastructure', checkBucket), waivable: ['bucket-access', 'permissions'] },
  { run: checkMinorSkip, waivable: ['version-skew'], waiver: 'minor-skip' },
  { run: checkKubeletSkew, waivable: ['version-skew'], waiver: 'kubelet-skew' },
  { run: checkUncheckedStep, waivable: ['unchecked-step'] },
  { run: checkFirstVersion, waivable: ['removed-setting'] },
  { run: checkOlderScripts },
  { run: checkDowngrade, waivable: ['downgrade'] },
  { run: checkRemovedApis, waivable: ['removed-apis'], byObject: true },
  { run: of('masters', checkMasterHealth), waivable: ['health'] },
  { run: of('masters', checkEtcd), waivable: ['etcd-access'] },
  { run: of('masters', checkEtcdQuota), waivable: ['etcd-quota'] },
  { run: of('removal', checkRemoval) },
  { run: of('restore', checkEtcdOnMasters) },
  { run: of('restore', checkRestorable), waivable: ['version-skew'], waiver: 'backup-skew' },
  { run: of('nodes', checkVersionCarried) },
  { run: of('nodes', checkMasterNodes), waivable: ['health'] },
  { run: of('nodes', checkNodeHealth), waivable: ['health'] },
  { run: of('nodes', checkOwnGroups), waivable: ['foreign-group'] },
  { run: of('nodes', checkOverrides) },
  { run: of('nodes', checkAutoscalers), waivable: ['autoscaler'] },
  { run: checkPdbs, waivable: ['disruption-budget', 'budget-overlap'], byObject: true },
  { run: checkBarePods, waivable: ['bare-pods'], byObject: true },
  { run: checkEmptyDir, waivable: ['empty-dir'], byObject: true },
  { run: checkLocalVolumes, waivable: ['local-volumes'], byObject: true },
  { run: withJoiningNodes(checkCapacity), waivable: ['capacity'], byObject: true },
  { run: checkWebhooks, waivable: ['webhooks'], byObject: true },
  { run: checkDoNotEvict, waivable: ['do-not-evict'], byObject: true },
  { run: checkSingleReplicas, waivable: ['single-replica'], byObject: true },
  { run: checkNodeFinalizers, waivable: ['node-finalizers'] },
  { run: checkDeletionProtection },
  { run: checkDataDisks },
  { run: checkImages },
  { run: checkKubeadmSettings, waivable: ['kubeadm-setting'] },
  { run: checkFirstAddons, waivable: ['addon'] },
  { run: checkChangedAddons, waivable: ['addon'] },
  { run: checkMachineTypes },
  { run: checkSeries, waivable: ['machine-series'] },
  { run: checkDiskKeys },
  { run: checkOrgPolicies, waivable: ['policy'] },
  { run: checkSharedVpc },
  { run: of('infrastructure', checkRouters) },
  { run: checkDownloads, waivable: ['artifacts'] },
  { run: checkQuotas, waivable: ['quota'] },
  { run: checkExpiry, waivable: ['expiry'] },
  { run: checkIam, waivable: ['permissions'] },
  { run: checkRbac, waivable: ['permissions'] },
  { run: checkHooks, waivable: ['hooks'] },
];

/** The health gate is waived like a check, though it looks during the run. */
const GATE = 'workload-health';
const namesOf = (rows: Row[]) =>
  unique([GATE, ...rows.flatMap(({ waivable = [], waiver = [] }) => [waivable, waiver].flat())]).sort();
const WAIVERS = namesOf(CHECKS);
const BY_OBJECT = namesOf(CHECKS.filter(({ byObject }) => byObject));

/** The commands that `upgrade.strict` applies to. A way back is never refused over a warning. */
const MAY_BE_STRICT = ['plan', 'upgrade', 'upgrade.sh', 'apply'];
/** What a stopped run leaves behind, and the next one is there to repair. */
const DAMAGE: Code[] = [
  'health',
  'capacity',
  'quorum',
  'etcd-member',
  'etcd-access',
  'disruption-budget',
  'webhooks',
];

export function assertWaivable(waivers: string[]): void {
  for (const waiver of waivers) {
    const [, check = waiver, object] = /^(.*?)=(.*)$/s.exec(waiver) ?? [];
    if (!WAIVERS.includes(check)) {
      const message = `There is no check named ${JSON.stringify(check)} to waive.`;
      throw failure('bad-waiver', message, `The checks are ${listed(WAIVERS, Infinity)}.`);
    }
    if (object === undefined) continue;
    if (!BY_OBJECT.includes(check)) {
      const message = `The check ${check} can only be waived as a whole.`;
      throw failure(
        'bad-waiver',
        message,
        `These can be waived for one object: ${listed(BY_OBJECT, Infinity)}.`,
      );
    }
    if (!/^([a-z0-9-]+\/)?[^\s/=,]+$/.test(object)) {
      const remedy = `Write ${check}=NAMESPACE/NAME, or ${check}=NAME for an object that has no namespace.`;
      throw failure('bad-waiver', `${JSON.stringify(waiver)} does not name one object.`, remedy);
    }
  }
}

/** All findings at once. A waived one is still shown, and one that could be waived says how. */
export async function preflight(impact: Impact, cluster: Cluster): Promise<Finding[]> {
  const { command, spec } = cluster;
  const { waive, strict } = spec.upgrade;
  const refuses = ({ severity, code }: Finding) =>
    severity === 'warning'
      ? strict && MAY_BE_STRICT.includes(command) && !(DAMAGE.includes(code) && isRecovery(impact))
      : severity === 'error';
  const findings = await findEach(CHECKS, async ({ run, waivable, waiver }) =>
    (await run(impact, cluster)).map((finding): Finding => {
      const { severity, code, remedy, objects: [object] = [] } = finding;
      const name = waivable?.includes(code) ? (waiver ?? code) : undefined;
      if (name && (waive.includes(code) || waive.includes(name))) return waived(finding);
      if (!refuses(finding)) return finding;
      const forOne = object ? `, or for one object ${howToWaive(command, `${name}=${object}`)}` : '';
      const sentences = [
        remedy,
        severity === 'warning' && 'This warning refuses because the run is strict.',
        name && `To go on regardless: ${howToWaive(command, name)}${forOne}.`,
      ];
      return { ...finding, severity: 'error', remedy: sentences.filter(Boolean).join(' ') || undefined };
    }),
  );
  // Masters and nodes share some images, and groups some zones.
  return uniqueBy(findings, (finding) => JSON.stringify(finding));
}
