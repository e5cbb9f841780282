import { groupBy, unique } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { locate } from '../gce/paths.ts';
import { permissionFindings } from './checks/access.ts';
import { error } from './checks/facts.ts';
import { observePermissions } from './observe/project.ts';
import type { Session } from './session.ts';

export interface Need {
  project: string;
  permission: string;
}

const REGIONAL: Record<string, string> = {
  backendServices: 'regionBackendServices',
  healthChecks: 'regionHealthChecks',
};

const ROLES: [RegExp, string][] = [
  [/^compute\./, 'roles/compute.admin'],
  [/^iam\..*actAs$/, 'roles/iam.serviceAccountUser'],
  [/^iam\./, 'roles/iam.serviceAccountAdmin'],
  [/^storage\./, 'roles/storage.admin'],
];

/** What it takes to do `verb` to the Compute resource at `path`. */
export function needFor(path: string, verb: string): Need {
  const { project, region, collection } = locate(path);
  return { project, permission: `compute.${(region && REGIONAL[collection]) ?? collection}.${verb}` };
}

/** The check `permissions`, for making or deleting a cluster. A Shared VPC brings in a second project. */
export async function checkRights(session: Session, needs: Need[]): Promise<Finding[]> {
  const check = async ([project, wanted]: [string, Need[]]) => {
    const permissions = unique(wanted.map(({ permission }) => permission));
    const lacking = await observePermissions({ ...session, spec: { ...session.spec, project } }, permissions);
    if (!Array.isArray(lacking) || lacking.length === 0) return permissionFindings(lacking, project);
    const roles = unique(
      lacking.flatMap((permission) => ROLES.find(([name]) => name.test(permission))?.[1] ?? []),
    );
    const grant = `gcloud projects add-iam-policy-binding ${project} --member=user:YOU --role=ROLE`;
    const remedy = `An owner can run \`${grant}\` for ${listed(roles)}.`;
    return [error('permissions', `On project ${project} you lack ${listed(lacking, 20)}.`, remedy)];
  };
  return (await Promise.all([...groupBy(needs, ({ project }) => project)].map(check))).flat();
}
