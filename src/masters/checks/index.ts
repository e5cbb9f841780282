import type { Finding } from '../../core/findings.ts';
import { checkPods } from './drain.ts';
import type { Check, Facts } from './facts.ts';
import { checkEtcd, checkHealth } from '../../preflight/master-health.ts';
import { checkPermissions } from './permissions.ts';
import { checkCredentials, checkQuota } from './project.ts';
import { checkKubelets, checkStep } from './versions.ts';
import { checkBodies } from '../../preflight/machines.ts';

export type { Due } from './facts.ts';

const CHECKS: Check[] = [
  checkStep,
  checkKubelets,
  checkHealth,
  checkEtcd,
  checkBodies,
  checkPods,
  checkQuota,
  checkPermissions,
  checkCredentials,
];

export async function checkMasters(facts: Facts): Promise<Finding[]> {
  if (facts.due.length === 0) return [];
  return (await Promise.all(CHECKS.map(async (check) => check(facts)))).flat();
}
