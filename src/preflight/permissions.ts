import { groupBy, unique } from '../core/collections.ts';
import { KuberollError, orFailure } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { locate } from '../gce/paths.ts';
import { denied, type Right } from '../kube/rights.ts';
import { BucketStore } from '../state/bucket.ts';
import type { Session } from '../session/session.ts';

// The check `permissions`.

/** A permission of Google's. A bare name is needed on the cluster's own project, and a Shared VPC brings a second. */
export type Need = string | { project: string; permission: string };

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

/** The first run to take the lock makes the bucket for it. */
export async function needsForState({ store }: Session): Promise<Need[]> {
  return store instanceof BucketStore && !(await store.exists()) ? ['storage.buckets.create'] : [];
}

export async function checkRights(session: Session, needs: Need[]): Promise<Finding[]> {
  const { project } = session.spec;
  const placed = needs.map((need) => (typeof need === 'string' ? { project, permission: need } : need));
  const checks = [...groupBy(placed, (need) => need.project)].map(([holder, some]) =>
    checkProject(session, holder, unique(some.map(({ permission }) => permission))),
  );
  return (await Promise.all(checks)).flat();
}

async function checkProject({ projects }: Session, project: string, needed: string[]): Promise<Finding[]> {
  const lacking = await orFailure(projects.lacking(project, needed));
  if (lacking instanceof KuberollError) return [unchecked(lacking)];
  if (lacking.length === 0) return [];
  const roles = unique(
    lacking.flatMap((permission) => ROLES.find(([name]) => name.test(permission))?.[1] ?? []),
  );
  const grant = `gcloud projects add-iam-policy-binding ${project} --member=user:YOU --role=ROLE`;
  const remedy = `An owner can run \`${grant}\` for ${listed(roles)}.`;
  return [error('permissions', `On project ${project} you lack ${listed(lacking, 20)}.`, remedy)];
}

export async function checkKubeRights({ kube }: Session, needed: Right[]): Promise<Finding[]> {
  const lacking = await orFailure(denied(kube, needed));
  if (lacking instanceof KuberollError) return [unchecked(lacking)];
  if (lacking.length === 0) return [];
  const message = `The user of context "${(await kube.access()).context}" may not ${listed(lacking, 20)}.`;
  return [error('permissions', message, 'Bind it to a role that may, or choose another with --context.')];
}

function unchecked({
  message,
  remedy = 'A missing one will stop the run when it is needed.',
}: KuberollError) {
  return warning('permissions', `Permissions were not checked. ${message}`, remedy);
}
