import { when } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import { type Right, TO_DRAIN } from '../kube/rights.ts';
import { checkKubeRights, checkRights, needsForState } from '../preflight/permissions.ts';
import type { Session } from '../session/session.ts';
import type { GroupPlan, Limits } from './types.ts';

/** Whether the user may do all that a roll of these groups will ask of the project and of the cluster. */
export async function checkMayRoll(
  session: Session,
  groups: GroupPlan[],
  limits: Limits,
): Promise<Finding[]> {
  const needs = [...permissionsFor(groups, limits), ...(await needsForState(session))];
  const findings = await Promise.all([
    checkRights(session, needs),
    checkKubeRights(session, rightsFor(groups, limits)),
  ]);
  return findings.flat();
}

function permissionsFor(groups: GroupPlan[], { maxSurge }: Limits): string[] {
  const any = (test: (plan: GroupPlan) => unknown) => groups.some(test);
  const isMoved = ({ group, target }: GroupPlan) => group.template.name !== target.body.name;
  const getsAccount = (plan: GroupPlan) =>
    isMoved(plan) && plan.target.body.properties.serviceAccounts?.length;
  return [
    'compute.instanceGroupManagers.update',
    'compute.instanceTemplates.useReadOnly',
    'compute.instances.getSerialPortOutput',
    'compute.instances.get',
    'compute.projects.get',
    'compute.regions.get',
    ...groups.map(({ group }) => `compute.${group.manager.zone ? 'zone' : 'region'}Operations.get`),
    ...when(
      any(({ target }) => !target.exists),
      'compute.instanceTemplates.create',
      'compute.globalOperations.get',
    ),
    ...when(any(isMoved), 'compute.instances.create', 'compute.disks.create'),
    ...when(any(getsAccount), 'iam.serviceAccounts.actAs'),
    ...when(maxSurge > 0 && any(({ group }) => group.autoscaler), 'compute.autoscalers.update'),
  ];
}

function rightsFor(groups: GroupPlan[], { maxSurge }: Limits): Right[] {
  const isOurs = groups.some(({ target }) => target.boot === 'kubeadm');
  return [
    ...TO_DRAIN,
    'watch nodes',
    ...when<Right>(isOurs || maxSurge > 0, 'delete nodes'),
    ...when<Right>(isOurs, 'get secrets in kube-system', 'create secrets in kube-system'),
  ];
}
