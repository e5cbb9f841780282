import { setMaxListeners } from 'node:events';
import type { Spec } from '../config/spec.ts';
import { withDeadline } from '../core/deadline.ts';
import { MINUTE } from '../core/duration.ts';
import { warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { Accounts } from '../gce/accounts.ts';
import { Compute, type ComputeReader } from '../gce/compute.ts';
import { Google } from '../gce/google.ts';
import { Iam, type IamReader } from '../gce/iam.ts';
import { Projects } from '../gce/projects.ts';
import { Kube, type KubeReader } from '../kube/client.ts';
import { Connection } from '../kube/connection.ts';
import { accessFrom, loadKubeconfig } from '../kube/kubeconfig.ts';
import { BucketStore } from '../state/bucket.ts';
import type { Lock } from '../state/lock.ts';
import { openStore } from '../state/open.ts';
import { Sharing } from '../state/sharing.ts';
import type { Store, StoreReader } from '../state/store.ts';

/** Where a cluster's VMs find their certificate authorities and mirror credentials. */
export interface BucketHome {
  bucket: string;
  prefix: string;
}

/** One cluster, and the ways to read it. Its Compute, Kubernetes and Storage clients cannot write. */
export interface Reader extends Runtime {
  /** As the user typed it, such as `upgrade` or `upgrade.sh`. */
  command: string;
  spec: Spec;
  connection: Connection;
  compute: ComputeReader;
  kube: KubeReader;
  store: StoreReader;
  projects: Projects;
  iam: IamReader;
  accounts: Pick<Accounts, 'find'>;
  /** Default: with the state. VMs cannot read a local folder, so such a cluster uses the project's bucket. */
  bucket: (home?: BucketHome) => StoreReader & Pick<BucketStore, 'place' | 'stat'>;
  sharing: (home?: BucketHome) => Pick<Sharing, 'read'>;
}

/** The same, with clients that can. Opening a session makes no request. */
export interface Session extends Reader {
  google: Google;
  compute: Compute;
  kube: Kube;
  store: Store;
  accounts: Accounts;
  iam: Iam;
  bucket: (home?: BucketHome) => BucketStore;
  sharing: (home?: BucketHome) => Sharing;
}

/** A session that holds the cluster's lock. Its signal also aborts if the lock is lost. */
export interface LockedRun extends Session {
  lock: Pick<Lock, 'lost' | 'assertHeld'>;
  /** When it took the lock. `--max-duration` counts from here, however many rolls the run has. */
  startedAt: number;
}

/** The drop-in scripts have only the originals' flags. */
export const isScript = (command: string) => command.endsWith('.sh');

export const howToWaive = (command: string, check: string) =>
  isScript(command) ? `KUBEROLL_WAIVE=${check}` : `--waive ${check}`;

/** Default: the kubeconfig's current context. */
export const connectionTo = (runtime: Runtime, context?: string) =>
  new Connection(runtime.env, async () => accessFrom(await loadKubeconfig(runtime, context)));

export function openSession(command: string, spec: Spec, runtime: Runtime): Session {
  const connection = connectionTo(runtime, spec.context);
  return revise(
    { ...runtime, command: runtime.script ?? command, spec, google: new Google(runtime.env), connection },
    {},
  );
}

type Basis = Runtime & Pick<Session, 'command' | 'spec' | 'google' | 'connection'>;

/** The same session under another signal or Kubernetes connection. Credentials are shared. */
export function revise<Base extends Basis>(session: Base, changes: Partial<Basis>): Base & Session {
  const basis = { ...session, ...changes };
  const { spec, google } = basis;
  // Every request and wait under way listens to it, and Node would warn of a leak past ten.
  setMaxListeners(0, basis.signal);
  const bucket = (home?: BucketHome) => {
    const inBucket = spec.state?.includes('://') ? spec.state : undefined;
    const own = openStore({ ...spec, state: inBucket }, google, basis) as BucketStore;
    return home
      ? new BucketStore({ ...own.place, bucket: home.bucket, folder: home.prefix }, google, basis)
      : own;
  };
  return {
    ...basis,
    compute: new Compute(google, basis),
    kube: new Kube(basis.connection, basis),
    store: openStore(spec, google, basis),
    projects: new Projects(google, basis),
    iam: new Iam(google, basis),
    accounts: new Accounts(spec.project, google, basis),
    bucket,
    sharing: (home) => new Sharing(bucket(home), google, basis),
  };
}

/** The same session, which also stops when `signal` aborts. */
export const until = <Base extends Session>(session: Base, signal: AbortSignal): Base =>
  revise(session, { signal: AbortSignal.any([session.signal, signal]) });

/** Cleans up after a failure or an interrupt, briefly, and only while the lock is still ours. It never throws. */
export async function cleanUp(run: LockedRun, work: (run: LockedRun) => Promise<void>): Promise<void> {
  if (run.lock.lost.aborted) return;
  const remedy = 'Run the same command again to carry on, or `kuberoll abort` to clean up.';
  await withDeadline(run.lock.lost, 2 * MINUTE, (signal) => work(revise(run, { signal }))).catch(
    (error: unknown) => warn(run, 'not-tidied', error, remedy),
  );
}
