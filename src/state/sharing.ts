import { hasCode, unless } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Google } from '../gce/google.ts';
import type { BucketPlace, BucketStore } from './bucket.ts';

export interface Binding {
  role: string;
  members: string[];
  condition?: { title: string; expression: string };
}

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

const MOST_CONFLICTS = 10;

/** Who may use a bucket. Several clusters may share it, and so its one policy. */
export class Sharing {
  constructor(
    private readonly store: BucketStore,
    private readonly google: Google,
    private readonly runtime: Runtime,
  ) {}

  /** `undefined` if there is no such bucket. */
  async read(): Promise<BucketView | undefined> {
    const { api, place } = this.store;
    const reading = this.google.call(this.runtime, { what: `read bucket ${place.bucket}` }, (options) =>
      api.buckets.get({ bucket: place.bucket }, options),
    );
    const found = await unless(['not-found'], reading);
    if (!found) return undefined;
    return {
      isOurs: found.labels?.['made-by'] === 'kuberoll',
      isUniform: found.iamConfiguration?.uniformBucketLevelAccess?.enabled === true,
      bindings: (await this.#policy()).bindings,
    };
  }

  /** Edits the policy as it is now, and again if someone else was quicker. */
  async edit(change: (bindings: Binding[]) => Binding[]): Promise<void> {
    const { bucket } = this.store.place;
    for (let conflicts = 0; ; conflicts++) {
      const { etag, bindings } = await this.#policy();
      const requestBody = { version: 3, etag, bindings: change(bindings) };
      if (sameBindings(requestBody.bindings, bindings)) return;
      try {
        await this.google.call(this.runtime, { what: `set who may use bucket ${bucket}` }, (options) =>
          this.store.api.buckets.setIamPolicy({ bucket, requestBody }, options),
        );
        return;
      } catch (error) {
        const isStale = hasCode(error, 'precondition-failed', 'already-exists');
        if (!isStale || conflicts === MOST_CONFLICTS) throw error;
      }
    }
  }

  /** Whether it is gone. Storage itself refuses to delete a bucket that holds anything. */
  async deleteIfEmpty(): Promise<boolean> {
    const { bucket } = this.store.place;
    try {
      await this.google.call(this.runtime, { what: `delete bucket ${bucket}` }, (options) =>
        this.store.api.buckets.delete({ bucket }, options),
      );
      return true;
    } catch (error) {
      if (!hasCode(error, 'not-found', 'already-exists')) throw error;
      return hasCode(error, 'not-found');
    }
  }

  async #policy() {
    const { bucket } = this.store.place;
    const { etag, bindings } = await this.google.call(
      this.runtime,
      { what: `read who may use bucket ${bucket}` },
      (options) => this.store.api.buckets.getIamPolicy({ bucket, optionsRequestedPolicyVersion: 3 }, options),
    );
    return { etag, bindings: (bindings ?? []) as Binding[] };
  }
}

export const sameBindings = (a: Binding[], b: Binding[]) => JSON.stringify(a) === JSON.stringify(b);

const titleOf = (place: BucketPlace) => `kuberoll ${place.folder}`.slice(0, 100);

function expressionOf({ bucket, folder }: BucketPlace, within: string): string {
  return `resource.name.startsWith(${JSON.stringify(`projects/_/buckets/${bucket}/objects/${folder}/${within}`)})`;
}

export function withGrants(bindings: Binding[], place: BucketPlace, grants: Grant[]): Binding[] {
  const next = structuredClone(bindings);
  for (const { email, iamRole: role, folder } of grants) {
    const condition = { title: titleOf(place), expression: expressionOf(place, folder) };
    const member = `serviceAccount:${email}`;
    const binding = next.find(
      (one) => one.role === role && one.condition?.expression === condition.expression,
    );
    if (!binding) next.push({ role, members: [member], condition });
    else if (!binding.members.includes(member)) binding.members.push(member);
  }
  return next;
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
