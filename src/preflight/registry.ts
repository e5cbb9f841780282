import type { Finding } from '../core/findings.ts';
import { checkBudgets } from './disruption-budgets.ts';
import { checkCapacity } from './capacity.ts';
import { checkBarePods, checkEmptyDir, checkLocalVolumes } from './data-loss.ts';
import { checkExpiry } from './expiry.ts';
import type { Facts } from './impact.ts';
import { checkAutoscaler, checkGrowth, checkMachineTypes, checkOverrides } from './groups.ts';
import { checkMasterHealth, checkNodeHealth, checkOwnGroups } from './node-health.ts';
import { checkDowngrade, checkSkew, checkVersionCarried } from './versions.ts';

const CHECKS = [
  checkSkew,
  checkDowngrade,
  checkVersionCarried,
  checkMasterHealth,
  checkNodeHealth,
  checkOwnGroups,
  checkBudgets,
  checkBarePods,
  checkEmptyDir,
  checkLocalVolumes,
  checkCapacity,
  checkOverrides,
  checkMachineTypes,
  checkGrowth,
  checkAutoscaler,
  checkExpiry,
];

export function checkNodeRoll(facts: Facts): Finding[] {
  return CHECKS.flatMap((check) => check(facts));
}
