import { groupBy, unique, when } from '../core/collections.ts';
import { KuberollError, orFailure } from '../core/errors.ts';
import { error, warning } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { locate } from '../gce/paths.ts';
import { denied, type Right, TO_DRAIN } from '../kube/rights.ts';
import { type Check, findEach, type NewMachines, type ResourceChange } from './impact.ts';

/** A Shared VPC brings a second project. */
type Need = [project: string, permission: string];

const REGIONAL: Record<string, string> = {
  backendServices: 'regionBackendServices',
  healthChecks: 'regionHealthChecks',
};

const ROLES: [RegExp, string][] = [
  [/^compute\./, 'roles/compute.admin'],
  [/^iam\..*actAs$/, 'roles/iam.serviceAccountUser'],
  [/^resourcemanager\./, 'roles/resourcemanager.projectIamAdmin'],
  [/^iam\.roles\./, 'roles/iam.roleAdmin'],
  [/^iam\./, 'roles/iam.serviceAccountAdmin'],
  [/^storage\./, 'roles/storage.admin'],
];

/** Learning of a missing permission after a deletion would leave the cluster without that machine. */
export const checkIam: Check = ({ creates, resources, permissions }, cluster) => {
  const own = [...permissions, ...creates.flatMap((machines) => toCreate(machines, cluster.spec.project))];
  const needs = [
    ...own.map((permission): Need => [cluster.spec.project, permission]),
    ...resources.flatMap(toChange),
  ];
  return findEach([...groupBy(needs, ([project]) => project)], async ([project, some]) => {
    const lacking = await orFailure(
      cluster.projects.lacking(project, unique(some.map(([, permission]) => permission))),
    );
    if (lacking instanceof KuberollError) return [unchecked(lacking)];
    const roles = unique(
      lacking.flatMap((permission) => ROLES.find(([name]) => name.test(permission))?.[1] ?? []),
    );
    const remedy = `An owner can run \`gcloud projects add-iam-policy-binding ${project} --member=user:YOU --role=ROLE\` for ${listed(roles)}.`;
    return when(
      lacking.length > 0,
      error('permissions', `On project ${project} you lack ${listed(lacking, 20)}.`, remedy),
    );
  });
};

export const checkRbac: Check = async ({ drains, rights }, { kube }) => {
  const toDrain = drains.flatMap(({ isEmpty, isPermanent }): Right[] => [
    ...(isEmpty ? (['patch nodes'] as const) : TO_DRAIN),
    ...when<Right>(isPermanent, 'delete nodes'),
  ]);
  const lacking = await orFailure(denied(kube, [...toDrain, ...rights]));
  if (lacking instanceof KuberollError) return [unchecked(lacking)];
  if (lacking.length === 0) return [];
  const message = `The user of context "${(await kube.access()).context}" may not ${listed(lacking, 20)}.`;
  return [error('permissions', message, 'Bind it to a role that may, or choose another with --context.')];
};

/** The change itself, and learning how its operation ended. */
function toChange({ path, verb }: ResourceChange): Need[] {
  const { project, zone, region, collection } = locate(path);
  return [
    [project, `compute.${(region && REGIONAL[collection]) ?? collection}.${verb}`],
    [project, `compute.${zone ? 'zone' : region ? 'region' : 'global'}Operations.get`],
  ];
}

function toCreate({ count, properties, group, setsTemplate }: NewMachines, project: string): string[] {
  const nics = properties.networkInterfaces ?? [];
  // A shared network's permissions are granted on its host project.
  const inSubnet = nics.some(({ subnetwork }) => subnetwork && locate(subnetwork).project === project);
  const hasExternal = nics.some(({ accessConfigs }) => accessConfigs?.length);
  const ofAnInsert = [
    ...['setMetadata', 'setLabels', 'setTags', 'setServiceAccount'].map((verb) => `instances.${verb}`),
    'disks.use',
    ...when(hasExternal, 'addresses.use'),
    ...when(inSubnet, 'subnetworks.use', 'addresses.useInternal'),
    ...when(inSubnet && hasExternal, 'subnetworks.useExternalIp'),
  ];
  // A group makes its VMs as Google's own account. Only whoever gives it a template needs the right to.
  const asCaller = !group || setsTemplate;
  const ofCompute = [
    ...when(count > 0, 'instances.get', 'instances.getSerialPortOutput'),
    ...when(asCaller, 'instances.create', 'disks.create', 'instanceTemplates.useReadOnly'),
    ...when(!group, ...ofAnInsert),
  ];
  return [
    ...ofCompute.map((permission) => `compute.${permission}`),
    ...when(asCaller && properties.serviceAccounts?.length, 'iam.serviceAccounts.actAs'),
  ];
}

function unchecked({
  message,
  remedy = 'A missing one will stop the run when it is needed.',
}: KuberollError) {
  return warning('permissions', `Permissions were not checked. ${message}`, remedy);
}
