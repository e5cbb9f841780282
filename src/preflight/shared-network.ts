import { unique, when } from '../core/collections.ts';
import { KuberollError, orFailure } from '../core/errors.ts';
import { error, warning } from '../core/findings.ts';
import { locate, nameOf, parentOf, pathOf } from '../gce/paths.ts';
import type { CreatePlan } from '../infrastructure/plan.ts';
import { type Check, findEach } from './impact.ts';

// What others who share a network have a say in.

const MAY_USE_SUBNETS = /^roles\/(owner|editor|compute\.(admin|networkAdmin|networkUser|instanceAdmin\.v1))$/;
const MOST_ROUTERS = 5;

interface IamPolicy {
  bindings?: { role: string; members: string[] }[];
}

/**
 * A managed group makes its VMs as Google's own account, so the masters can come up where the nodes cannot.
 * Only a warning, since a role that is granted on a folder, or to a group of accounts, cannot be seen.
 */
export const checkSharedVpc: Check = ({ creates }, { compute, iam, projects, spec }) => {
  const subnets = creates
    .filter(({ group, replaces }) => group && !replaces)
    .flatMap(({ properties }) => properties.networkInterfaces ?? [])
    .flatMap(({ subnetwork = '' }) => (subnetwork.includes('projects/') ? pathOf(subnetwork) : []))
    .filter((subnet) => locate(subnet).project !== spec.project);
  return findEach(unique(subnets), async (subnet) => {
    const { project: host, region = '', name } = locate(subnet);
    const [number, ...policies] = await Promise.all([
      orFailure(projects.numberOf(spec.project)),
      orFailure(iam.bindings(host).then((bindings): IamPolicy => ({ bindings }))),
      orFailure(compute.read<IamPolicy>(subnet, 'getIamPolicy', { params: { resource: name } })),
    ]);
    const agent = `${number instanceof KuberollError ? 'PROJECT_NUMBER' : number}@cloudservices.gserviceaccount.com`;
    const isGranted = policies
      .flatMap((policy) => (policy instanceof KuberollError ? [] : (policy.bindings ?? [])))
      .some(({ role, members }) => MAY_USE_SUBNETS.test(role) && members.includes(`serviceAccount:${agent}`));
    const seen = policies.some((policy) => policy instanceof KuberollError)
      ? 'Its roles there could not be read'
      : 'It has no such role on that subnet or its project';
    const message = `Managed groups create nodes as ${agent}, which must be allowed to use subnet ${name} of ${host}. ${seen}.`;
    const grant = `gcloud compute networks subnets add-iam-policy-binding ${name} --project ${host} --region ${region} --member serviceAccount:${agent} --role roles/compute.networkUser`;
    return when(
      !isGranted,
      warning('shared-vpc', message, `The network's administrator can run \`${grant}\`.`),
    );
  });
};

/** This limit is no quota, and cannot be raised. */
export function checkRouters({ missing, existing, layout }: CreatePlan) {
  const router = missing.foundation.find(({ path }) => locate(path).collection === 'routers');
  if (!router) return [];
  const others = existing.inventory
    .all('routers')
    .filter(
      ({ selfLink, network }) =>
        parentOf(selfLink) === parentOf(router.path) && pathOf(network) === layout.network,
    );
  const message = `Network ${nameOf(layout.network)} has ${others.length} Cloud Routers in ${locate(router.path).region}, and can have no more for this cluster's NAT.`;
  const remedy =
    "Give one of them a NAT for all of the region's subnets, or name another network with `network.name`.";
  return when(others.length >= MOST_ROUTERS, error('network', message, remedy));
}
