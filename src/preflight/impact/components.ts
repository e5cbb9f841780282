import type { AddonPlan } from '../../components/addons.ts';
import { CATALOG } from '../../components/catalog.ts';
import type { ComponentPlan, Removal } from '../../components/plan.ts';
import { permissionsFor } from '../../components/roles.ts';
import type { Spec } from '../../config/spec.ts';
import { when } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import type { Right } from '../../kube/rights.ts';
import type { Impact } from '../impact.ts';

export function impactOfComponents(spec: Spec, plan?: ComponentPlan): Partial<Impact> {
  if (!plan) return {};
  const { customRoles, grants } = plan.roles;
  return {
    permissions: [...when(customRoles.length > 0, 'iam.roles.create'), ...permissionsFor(spec, grants)],
    rights: when<Right>(plan.patchesLiveCluster, 'patch clusterroles', 'patch daemonsets in kube-system'),
    findings: plan.findings,
  };
}

export const impactOfRemovingComponents = (
  spec: Spec,
  { removed, revocations }: Removal,
  findings: Finding[],
): Partial<Impact> => ({
  findings,
  losses: removed.map(({ name }) => `remove the ${CATALOG[name].title}`),
  permissions: permissionsFor(spec, revocations),
  rights: when<Right>(removed.length > 0, 'delete clusterroles', 'delete daemonsets in kube-system'),
});

/** Changing the metadata of a VM that runs takes the right to act as its service account. */
export const impactOfMetadata = (vms: string[]): Partial<Impact> => ({
  resources: vms.map((path) => ({ path, verb: 'setMetadata' })),
  permissions: ['iam.serviceAccounts.actAs'],
});

export const impactOfAddons = (plan?: AddonPlan): Partial<Impact> =>
  plan ? { ...impactOfMetadata(plan.masters), findings: plan.findings, usesContext: true } : {};
