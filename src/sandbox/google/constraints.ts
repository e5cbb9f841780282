/** The organization policies that are in force on a project. */
export interface Constraints {
  /** Forbidden when false. */
  externalAddresses?: boolean;
  requireShieldedVm?: boolean;
  requireCmek?: boolean;
  trustedImageProjects?: string[];
}

/** As Resource Manager's `getEffectiveOrgPolicy` gives one. */
export function effectivePolicy(constraints: Constraints, constraint: string): object {
  const { externalAddresses, requireShieldedVm, requireCmek, trustedImageProjects } = constraints;
  const allowed = { listPolicy: { allValues: 'ALLOW' } };
  const policies: Record<string, object> = {
    'compute.vmExternalIpAccess':
      externalAddresses === false ? { listPolicy: { allValues: 'DENY' } } : allowed,
    'compute.requireShieldedVm': { booleanPolicy: requireShieldedVm ? { enforced: true } : {} },
    'gcp.restrictNonCmekServices': requireCmek
      ? { listPolicy: { deniedValues: ['compute.googleapis.com'] } }
      : allowed,
    'compute.trustedImageProjects': trustedImageProjects
      ? { listPolicy: { allowedValues: trustedImageProjects.map((project) => `projects/${project}`) } }
      : allowed,
  };
  return { constraint, ...(policies[constraint.replace('constraints/', '')] ?? allowed) };
}
