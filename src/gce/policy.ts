import { retryOnConflict } from '../core/retry.ts';

export interface Binding {
  role: string;
  members: string[];
  condition?: { title: string; expression: string };
}

export interface Policy {
  etag?: string | null;
  bindings?: Binding[];
}

/** The IAM policy of a project, a service account or a bucket. */
export interface PolicyHolder {
  read(): Promise<Policy>;
  write(policy: Policy & { version: number }): Promise<unknown>;
}

/** Only this version of a policy shows conditions. */
export const POLICY_VERSION = 3;

export const sameBindings = (a: Binding[], b: Binding[]) => JSON.stringify(a) === JSON.stringify(b);

/** Edits the policy as it is now, and again if someone else was quicker. */
export function editPolicy(holder: PolicyHolder, change: (bindings: Binding[]) => Binding[]): Promise<void> {
  return retryOnConflict(['precondition-failed', 'already-exists'], async () => {
    const policy = await holder.read();
    const bindings = change(policy.bindings ?? []);
    if (!sameBindings(bindings, policy.bindings ?? []))
      await holder.write({ ...policy, version: POLICY_VERSION, bindings });
  });
}

export function withBinding(bindings: Binding[], { role, members, condition }: Binding): Binding[] {
  const same = bindings.find(
    (one) =>
      one.role === role &&
      one.condition?.expression === condition?.expression &&
      one.condition?.title === condition?.title,
  );
  if (!same) return [...bindings, { role, members, condition }];
  const added = members.filter((member) => !same.members.includes(member));
  return bindings.with(bindings.indexOf(same), { ...same, members: [...same.members, ...added] });
}
