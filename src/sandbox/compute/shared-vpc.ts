import { ApiError } from '../google/errors.ts';
import { Project } from '../google/project.ts';
import { pathOf, projectOf } from './links.ts';
import type { Compute } from './state.ts';
import type { Properties } from './types.ts';

export const OF_A_HOST = ['firewalls', 'networks', 'operations', 'routers', 'routes', 'subnetworks'];

export function hostProject(service: Project, given: { project: string; networkUser: boolean }): Project {
  const host = new Project(given.project, service.time, '210987654321');
  if (given.networkUser)
    host.policy.bindings.push({
      role: 'roles/compute.networkUser',
      members: [`serviceAccount:${service.apisAgent}`],
    });
  return host;
}

/** A managed group makes its VMs as Google's own account, whoever made the group. */
export function checkNetworkUser({ project, host }: Compute, { networkInterfaces = [] }: Properties): void {
  const { subnetwork } = networkInterfaces.find((nic) => projectOf(nic.subnetwork ?? '') === host?.id) ?? {};
  const permission = 'compute.subnetworks.use';
  if (!subnetwork || host?.policy.allows([`serviceAccount:${project.apisAgent}`], permission)) return;
  const message = `Required '${permission}' permission for '${pathOf(subnetwork)}' (when acting as '${project.apisAgent}')`;
  throw new ApiError(403, 'forbidden', message, 'PERMISSIONS_ERROR');
}
