/** What to do about each organization policy that a cluster is likely to meet. */
const REMEDIES: Record<string, string> = {
  'compute.vmExternalIpAccess': 'The organization forbids external addresses. Make the cluster private.',
  'compute.requireShieldedVm': 'Set `secureBoot: true` for the masters and for every pool.',
  'gcp.restrictNonCmekServices': 'Set `diskKmsKey` for the masters and for every pool.',
  'compute.trustedImageProjects': 'Set `image` to one from a project that the organization trusts.',
  'gcp.resourceLocations':
    'Choose a `zone`, and a bucket for `state`, in a location that the organization allows.',
  'iam.disableServiceAccountCreation':
    'Set `serviceAccount` to accounts that exist: one for the masters, and another for the nodes.',
  'compute.restrictCloudNATUsage': 'Set `registry` and `downloads` to mirrors, so that no NAT is needed.',
};

/** `constraint` is without its `constraints/`. */
export function remedyForConstraint(constraint: string): string {
  const describe = `gcloud org-policies describe ${constraint} --effective --project PROJECT`;
  return (
    REMEDIES[constraint] ??
    `See \`${describe}\`, and ask the organization's policy administrator for an exception.`
  );
}

/** An organization policy as it applies to a project. */
export interface OrgPolicy {
  booleanPolicy?: { enforced?: boolean | null };
  listPolicy?: { allValues?: string | null; allowedValues?: string[] | null; deniedValues?: string[] | null };
}

/** Whether it surely forbids a value. A list that names a folder or a group of values may allow any. */
export function forbids({ booleanPolicy, listPolicy = {} }: OrgPolicy, value?: string): boolean {
  if (booleanPolicy?.enforced || listPolicy.allValues === 'DENY') return true;
  if (value === undefined) return false;
  const [allowed = [], denied = []] = [listPolicy.allowedValues, listPolicy.deniedValues].map((values) =>
    values?.map((one) => one.replace(/^is:/, '')),
  );
  const mayAllow = (one: string) => one === value || /^(under|in):/.test(one);
  return denied.includes(value) || (allowed.length > 0 && !allowed.some(mayAllow));
}
