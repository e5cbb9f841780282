import { hasCode } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { type Google, GoogleApi } from '../gce/google.ts';
import { type Binding, editPolicy, type PolicyHolder, withBinding } from '../gce/policy.ts';
import type { BucketPlace, BucketStore } from './bucket.ts';

export interface BucketView {
  /** Whether kuberoll made it. */
  isOurs: boolean;
  /** Without uniform access, nothing can be granted for one folder only. */
  isUniform: boolean;
  bindings: Binding[];
}

export interface Grant {
  email: string;
  iamRole: string;
  folder: string;
}

/** Who may use a bucket. Several clusters may share it, and so its one policy. */
export class Sharing extends GoogleApi {
  constructor(
    private readonly store: BucketStore,
    google: Google,
    runtime: Runtime,
  ) {
    super(google, runtime);
  }

  /** `undefined` if there is no such bucket. */
  async read(): Promise<BucketView | undefined> {
    const found = await this.store.findBucket();
    if (!found) return undefined;
    return {
      isOurs: found.labels?.['made-by'] === 'kuberoll',
      isUniform: found.iamConfiguration?.uniformBucketLevelAccess?.enabled === true,
      bindings: (await this.store.policy()).bindings,
    };
  }

  edit(change: (bindings: Binding[]) => Binding[]): Promise<void> {
    const { bucket } = this.store.place;
    const write: PolicyHolder['write'] = (requestBody) =>
      this.call(`set who may use bucket ${bucket}`, (options) =>
        this.store.api.buckets.setIamPolicy({ bucket, requestBody }, options),
      );
    return editPolicy({ read: () => this.store.policy(), write }, change);
  }

  /** Whether it is gone. Storage itself refuses to delete a bucket that holds anything. */
  async deleteIfEmpty(): Promise<boolean> {
    const { bucket } = this.store.place;
    try {
      await this.call(`delete bucket ${bucket}`, (options) =>
        this.store.api.buckets.delete({ bucket }, options),
      );
      return true;
    } catch (error) {
      if (!hasCode(error, 'not-found', 'already-exists')) throw error;
      return hasCode(error, 'not-found');
    }
  }
}

const titleOf = (place: BucketPlace) => `kuberoll ${place.folder}`.slice(0, 100);

function expressionOf({ bucket, folder }: BucketPlace, within: string): string {
  return `resource.name.startsWith(${JSON.stringify(`projects/_/buckets/${bucket}/objects/${folder}/${within}`)})`;
}

export function withGrants(bindings: Binding[], place: BucketPlace, grants: Grant[]): Binding[] {
  return grants.reduce((next, { email, iamRole: role, folder }) => {
    const condition = { title: titleOf(place), expression: expressionOf(place, folder) };
    return withBinding(next, { role, members: [`serviceAccount:${email}`], condition });
  }, bindings);
}

export function withoutGrants(bindings: Binding[], place: BucketPlace, folders: string[]): Binding[] {
  const expressions = folders.map((folder) => expressionOf(place, folder));
  return bindings.filter(
    ({ condition }) => condition?.title !== titleOf(place) || !expressions.includes(condition.expression),
  );
}

/** Every new bucket lets the project's editors and viewers in, and the default VM account is an editor. */
export const isProjectWide = (member: string) => /^project(Editor|Viewer):/.test(member);

export function withoutProjectWide(bindings: Binding[]): Binding[] {
  return bindings
    .map((binding) => ({ ...binding, members: binding.members.filter((member) => !isProjectWide(member)) }))
    .filter(({ members }) => members.length > 0);
}
