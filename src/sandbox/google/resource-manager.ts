import { z } from 'zod';
import type { Api, Call } from '../http.ts';
import { googleApi, ok, readBody, unlessEmpty } from './api.ts';
import { ApiError, badRequest, notImplemented } from './errors.ts';
import { policySchema } from './policy.ts';
import type { Project } from './project.ts';

const permissionTest = z.strictObject({ permissions: z.array(z.string()).max(100) });
const policyRead = z.strictObject({
  options: z.strictObject({ requestedPolicyVersion: z.int().optional() }).optional(),
});
const policyWrite = z.strictObject({ policy: policySchema, updateMask: z.string().optional() });

export function resourceManagerApi(project: Project): Api {
  const mutates = ({ url }: Call) => url.pathname.endsWith(':setIamPolicy');
  return googleApi('cloudresourcemanager', (call) => ok(answer(project, call)), mutates);
}

function answer(project: Project, call: Call): object {
  const guest = project.admit(call, 'cloudresourcemanager.googleapis.com');
  const [, name, verb = 'get'] = /^\/v1\/projects\/([^/:]+)(?::(\w+))?$/.exec(call.url.pathname) ?? [];
  if (!name || call.method !== (verb === 'get' ? 'GET' : 'POST')) {
    throw notImplemented(`${call.method} ${call.url.pathname}`);
  }
  // Google does not say whether somebody else's project exists.
  if (!project.isNamed(name)) throw new ApiError(403, 'forbidden', 'The caller does not have permission');

  if (verb === 'testIamPermissions') {
    const { permissions } = readBody(call.body, permissionTest);
    const malformed = permissions.find((permission) => !/^[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+$/.test(permission));
    if (malformed) throw badRequest(`Permission ${malformed} is not valid for this resource.`);
    return {
      permissions: unlessEmpty(permissions.filter((permission) => project.allows(guest, permission))),
    };
  }
  project.demand(guest, `resourcemanager.projects.${verb}`, `projects/${name}`);
  switch (verb) {
    case 'get':
      return {
        projectId: project.id,
        projectNumber: project.number,
        name: project.id,
        lifecycleState: 'ACTIVE',
      };
    case 'getIamPolicy':
      return project.policy.read(readBody(call.body, policyRead).options?.requestedPolicyVersion);
    case 'setIamPolicy': {
      const stale = new ApiError(409, 'aborted', 'There were concurrent policy changes. Please retry.');
      project.policy.write(readBody(call.body, policyWrite).policy, project.hasAccount, stale);
      return project.policy.read(3);
    }
    default:
      throw notImplemented(`projects.${verb}`);
  }
}
