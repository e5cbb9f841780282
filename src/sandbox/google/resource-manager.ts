import { z } from 'zod';
import type { Api, Call } from '../http.ts';
import { googleApi, ok, readBody, unlessEmpty } from './api.ts';
import { effectivePolicy } from './constraints.ts';
import { ApiError, badRequest, notImplemented } from './errors.ts';
import { concurrentChange, policyWrite } from './policy.ts';
import type { Project } from './project.ts';

const permissionTest = z.strictObject({ permissions: z.array(z.string()).max(100) });
const policyRead = z.strictObject({
  options: z.strictObject({ requestedPolicyVersion: z.int().optional() }).optional(),
});
const constraintRead = z.strictObject({ constraint: z.string().startsWith('constraints/') });

export function resourceManagerApi(project: Project, host?: Project): Api {
  const mutates = ({ url }: Call) => url.pathname.endsWith(':setIamPolicy');
  return googleApi('cloudresourcemanager', (call) => ok(answer(project, call, host)), mutates);
}

function answer(own: Project, call: Call, host?: Project): object {
  const guest = own.admit(call, 'cloudresourcemanager.googleapis.com');
  const [, name, verb = 'get'] = /^\/v1\/projects\/([^/:]+)(?::(\w+))?$/.exec(call.url.pathname) ?? [];
  if (!name || call.method !== (verb === 'get' ? 'GET' : 'POST')) {
    throw notImplemented(`${call.method} ${call.url.pathname}`);
  }
  // Google does not say whether somebody else's project exists.
  const project = [own, host].find((one) => one?.isNamed(name));
  if (!project) throw new ApiError(403, 'forbidden', 'The caller does not have permission');

  if (verb === 'testIamPermissions') {
    const { permissions } = readBody(call.body, permissionTest);
    const malformed = permissions.find((permission) => !/^[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+$/.test(permission));
    if (malformed) throw badRequest(`Permission ${malformed} is not valid for this resource.`);
    return {
      permissions: unlessEmpty(permissions.filter((permission) => project.allows(guest, permission))),
    };
  }
  if (verb === 'getEffectiveOrgPolicy') {
    project.demand(guest, 'orgpolicy.policy.get', `projects/${name}`);
    return effectivePolicy(project.constraints, readBody(call.body, constraintRead).constraint);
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
      const { policy } = readBody(call.body, policyWrite);
      project.policy.write(policy, project.hasAccount, concurrentChange(), (role) => project.roles.has(role));
      return project.policy.read(3);
    }
    default:
      throw notImplemented(`projects.${verb}`);
  }
}
