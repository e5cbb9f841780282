import type { Runtime } from '../core/runtime.ts';
import { cloudresourcemanager_v1 } from './apis.ts';
import type { OrgPolicy } from './constraints.ts';
import { type Google, GoogleApi, rootUrlOf } from './google.ts';

/** Resource Manager. */
export class Projects extends GoogleApi {
  readonly api: cloudresourcemanager_v1.Resource$Projects;

  constructor(google: Google, runtime: Runtime) {
    super(google, runtime);
    const rootUrl = rootUrlOf('cloudresourcemanager', google.env);
    this.api = new cloudresourcemanager_v1.Cloudresourcemanager({ rootUrl }).projects;
  }

  async numberOf(projectId: string): Promise<string> {
    const project = await this.call(`read project ${projectId}`, (options) =>
      this.api.get({ projectId }, options),
    );
    return String(project.projectNumber);
  }

  /** `constraint` is without its `constraints/`. */
  orgPolicy(project: string, constraint: string): Promise<OrgPolicy> {
    const request = {
      resource: `projects/${project}`,
      requestBody: { constraint: `constraints/${constraint}` },
    };
    return this.call(`read the policy ${constraint}`, (options) =>
      this.api.getEffectiveOrgPolicy(request, options),
    );
  }

  /** Those of `permissions` that the caller does not have on the project. */
  async lacking(resource: string, permissions: string[]): Promise<string[]> {
    const held = await this.call(`test permissions on ${resource}`, (options) =>
      this.api.testIamPermissions({ resource, requestBody: { permissions } }, options),
    );
    return permissions.filter((permission) => !held.permissions?.includes(permission));
  }
}
