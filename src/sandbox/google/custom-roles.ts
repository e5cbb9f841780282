import { z } from 'zod';
import type { Call } from '../http.ts';
import { readBody } from './api.ts';
import { ApiError, badRequest, notImplemented } from './errors.ts';
import type { Guest, Project } from './project.ts';

const fields = z.strictObject({
  title: z.string().max(100).optional(),
  description: z.string().optional(),
  stage: z.enum(['ALPHA', 'BETA', 'GA', 'DEPRECATED', 'DISABLED']).optional(),
  includedPermissions: z.array(z.string().regex(/^[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+$/)).optional(),
});
const creation = z.strictObject({ roleId: z.string().regex(/^[\w.]{3,64}$/), role: fields });

const VERBS: Record<string, string> = { GET: 'get', PATCH: 'update', DELETE: 'delete', POST: 'create' };

/** A deleted role keeps its name, and can be undeleted. */
export function answerForRole(project: Project, guest: Guest | undefined, call: Call, path: string): object {
  const [, id, action] = /^(?:\/([\w.]+)(?::(undelete))?)?$/.exec(path) ?? [];
  const verb = action ?? VERBS[call.method];
  if (!verb || (verb === 'create') === Boolean(id)) throw notImplemented(`${call.method} roles${path}`);
  project.demand(guest, `iam.roles.${verb}`, `projects/${project.id}`);
  const nameOf = (roleId = '') => `projects/${project.id}/roles/${roleId}`;
  if (verb === 'create') {
    const { roleId, role } = readBody(call.body, creation);
    const name = nameOf(roleId);
    if (project.roles.get(name)?.deleted)
      throw badRequest(`You can't create a role_id (${roleId}) which has been marked for deletion.`);
    if (project.roles.has(name))
      throw new ApiError(409, 'alreadyExists', `A role named ${roleId} already exists.`);
    project.roles.set(name, { name, ...role });
    return { name, ...role };
  }
  const role = project.roles.get(nameOf(id));
  if (!role) throw new ApiError(404, 'notFound', `The role named ${nameOf(id)} was not found.`);
  if (verb === 'update' && role.deleted) throw badRequest("You can't update a role which has been deleted.");
  if (verb === 'update') Object.assign(role, readBody(call.body, fields));
  if (verb === 'delete' || verb === 'undelete') role.deleted = verb === 'delete' || undefined;
  return role;
}
