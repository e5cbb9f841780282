import { unique } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { cloudresourcemanager_v1, iam_v1 } from './apis.ts';
import { type Google, GoogleApi, rootUrlOf } from './google.ts';
import { type Binding, editPolicy, type Policy, POLICY_VERSION, type PolicyHolder } from './policy.ts';

export interface CustomRole {
  /** `projects/PROJECT/roles/ID`. */
  name: string;
  title: string;
  includedPermissions: string[];
}

export type IamReader = Pick<Iam, 'bindings' | 'hasRole'>;

/** Custom roles, and who has which role. A `resource` is a project's id or a service account's email address. */
export class Iam extends GoogleApi {
  readonly #iam: iam_v1.Resource$Projects;
  readonly #projects: cloudresourcemanager_v1.Resource$Projects;

  constructor(google: Google, runtime: Runtime) {
    super(google, runtime);
    this.#iam = new iam_v1.Iam({ rootUrl: rootUrlOf('iam', google.env) }).projects;
    const rootUrl = rootUrlOf('cloudresourcemanager', google.env);
    this.#projects = new cloudresourcemanager_v1.Cloudresourcemanager({ rootUrl }).projects;
  }

  async bindings(resource: string): Promise<Binding[]> {
    return (await this.#policyOf(resource).read()).bindings ?? [];
  }

  editBindings(resource: string, change: (bindings: Binding[]) => Binding[]): Promise<void> {
    return editPolicy(this.#policyOf(resource), change);
  }

  /** Whether it exists, with all of those permissions. */
  async hasRole(role: CustomRole): Promise<boolean> {
    const live = await this.#findRole(role.name);
    const has = (permission: string) => live?.includedPermissions?.includes(permission);
    return live?.deleted !== true && role.includedPermissions.every(has);
  }

  /** Other clusters may share it, so it only ever gains permissions. */
  async ensureRole({ name, ...role }: CustomRole): Promise<void> {
    const { roles } = this.#iam;
    const what = `set up role ${name}`;
    const live = await this.#findRole(name);
    if (!live) {
      const [parent, roleId] = name.split('/roles/');
      const creation = this.call(what, (options) =>
        roles.create({ parent, requestBody: { roleId, role: { ...role, stage: 'GA' } } }, options),
      );
      await unless(['already-exists'], creation);
      return;
    }
    if (live.deleted) await this.call(what, (options) => roles.undelete({ name, requestBody: {} }, options));
    const includedPermissions = unique([...(live.includedPermissions ?? []), ...role.includedPermissions]);
    await this.call(what, (options) =>
      roles.patch({ name, updateMask: 'includedPermissions', requestBody: { includedPermissions } }, options),
    );
  }

  #findRole(name: string): Promise<iam_v1.Schema$Role | undefined> {
    const reading = this.call(`read role ${name}`, (options) => this.#iam.roles.get({ name }, options));
    return unless(['not-found'], reading);
  }

  #policyOf(id: string): PolicyHolder {
    const isAccount = id.includes('@');
    const accounts = this.#iam.serviceAccounts;
    const resource = isAccount ? `projects/-/serviceAccounts/${id}` : id;
    const where = isAccount ? `on service account ${id}` : `in project ${id}`;
    const requestedPolicyVersion = POLICY_VERSION;
    return {
      read: () =>
        this.call(`read the roles ${where}`, (options) =>
          isAccount
            ? accounts.getIamPolicy(
                { resource, 'options.requestedPolicyVersion': requestedPolicyVersion },
                options,
              )
            : this.#projects.getIamPolicy(
                { resource, requestBody: { options: { requestedPolicyVersion } } },
                options,
              ),
        ) as Promise<Policy>,
      write: (policy) =>
        this.call(`set the roles ${where}`, (options) =>
          isAccount
            ? accounts.setIamPolicy({ resource, requestBody: { policy } }, options)
            : this.#projects.setIamPolicy({ resource, requestBody: { policy } }, options),
        ),
    };
  }
}
