const STORAGE_READ = String.raw`storage\.objects\.(get|list)`;
const STORAGE_WRITE = String.raw`storage\.objects\.(create|delete|list)`;
const COMPUTE_READ = String.raw`compute\.\w+\.(get|list|getSerialPortOutput)`;

// Only the permissions that a VM can use here. The basic roles reach objects through the
// `projectEditor:` and `projectViewer:` members of a bucket's own policy, not directly.
const GRANTS: Record<string, string> = {
  'roles/owner': String.raw`iam\.serviceAccounts\.actAs|compute\..*|storage\.buckets\.(create|delete|list)`,
  'roles/editor': String.raw`iam\.serviceAccounts\.actAs|compute\..*|storage\.buckets\.(create|delete|list)`,
  'roles/viewer': String.raw`${COMPUTE_READ}|storage\.buckets\.list`,
  'roles/compute.admin': String.raw`compute\..*`,
  'roles/compute.viewer': COMPUTE_READ,
  'roles/compute.networkViewer': String.raw`compute\.(?!disks|images|snapshots|instanceTemplates)\w+\.(get|list)`,
  'roles/compute.networkUser': String.raw`compute\.(networks|subnetworks)\.(get|list|use|useExternalIp)`,
  'roles/compute.instanceAdmin.v1': String.raw`${COMPUTE_READ}|compute\.(instance\w*|disks|images|snapshots|autoscalers)\..*`,
  'roles/compute.loadBalancerAdmin': String.raw`compute\.(addresses|forwardingRules|targetPools|backendServices|(httpH|h)ealthChecks|instanceGroups)\..*|compute\.(instances|networks|subnetworks)\.(get|list|use)`,
  'roles/compute.securityAdmin': String.raw`compute\.firewalls\..*|compute\.(networks|subnetworks|zones|regions|\w+Operations)\.(get|list)`,
  'roles/compute.storageAdmin': String.raw`compute\.(disks|images|snapshots)\..*|compute\.(diskTypes|projects|zones|regions|\w+Operations)\.(get|list)`,
  'roles/iam.serviceAccountUser': String.raw`iam\.serviceAccounts\.(actAs|get|list)`,
  'roles/storage.admin': String.raw`storage\..*`,
  'roles/storage.objectAdmin': String.raw`storage\.objects\..*`,
  'roles/storage.objectUser': String.raw`storage\.objects\.(create|delete|get|list|update)`,
  'roles/storage.objectCreator': String.raw`storage\.objects\.create`,
  'roles/storage.objectViewer': STORAGE_READ,
  'roles/storage.legacyBucketOwner': String.raw`storage\.buckets\.(get|update|[gs]etIamPolicy)|${STORAGE_WRITE}`,
  'roles/storage.legacyBucketWriter': String.raw`storage\.buckets\.get|${STORAGE_WRITE}`,
  'roles/storage.legacyBucketReader': String.raw`storage\.buckets\.get|storage\.objects\.list`,
  'roles/storage.legacyObjectOwner': String.raw`storage\.objects\.(get|update)`,
  'roles/storage.legacyObjectReader': String.raw`storage\.objects\.get`,
};

export function roleGrants(role: string, permission: string): boolean {
  return role in GRANTS && new RegExp(`^(${GRANTS[role]})$`).test(permission);
}

/** A VM's access scopes cap whatever its account's roles allow. */
export function scopesAllow(scopes: string[], permission: string): boolean {
  const reads = /\.(get|list|getSerialPortOutput)$/.test(permission);
  const sufficient = permission.startsWith('storage.')
    ? ['devstorage.full_control', 'devstorage.read_write', reads && 'devstorage.read_only']
    : ['compute', reads && 'compute.readonly'];
  const names = scopes.map((scope) => scope.replace('https://www.googleapis.com/auth/', ''));
  return names.some((name) => name === 'cloud-platform' || sufficient.includes(name));
}
