import { setMaxListeners } from 'node:events';
import type { Spec } from '../config/spec.ts';
import type { Runtime } from '../core/runtime.ts';
import { Compute } from '../gce/compute.ts';
import { Google } from '../gce/google.ts';
import { Projects } from '../gce/projects.ts';
import { Kube } from '../kube/client.ts';
import { Connection } from '../kube/connection.ts';
import { accessFrom, loadKubeconfig } from '../kube/kubeconfig.ts';
import { openStore } from '../state/open.ts';
import type { Store } from '../state/store.ts';

/** One cluster, and the ways to reach it. Opening a session makes no request. */
export interface Session extends Runtime {
  spec: Spec;
  google: Google;
  connection: Connection;
  compute: Compute;
  projects: Projects;
  kube: Kube;
  store: Store;
}

export function openSession(spec: Spec, runtime: Runtime): Session {
  const connection = new Connection(runtime.env, async () =>
    accessFrom(await loadKubeconfig(runtime, spec.context)),
  );
  return revise({ ...runtime, spec, google: new Google(runtime.env), connection }, {});
}

type Basis = Omit<Session, 'compute' | 'projects' | 'kube' | 'store'>;

/** The same session under another signal, spec or Kubernetes connection. Credentials are shared. */
export function revise(session: Basis, changes: Partial<Basis>): Session {
  const basis = { ...session, ...changes };
  // Every request and wait under way listens to it, and Node would warn of a leak past ten.
  setMaxListeners(0, basis.signal);
  return {
    ...basis,
    compute: new Compute(basis.google, basis),
    projects: new Projects(basis.google, basis),
    kube: new Kube(basis.connection, basis),
    store: openStore(basis.spec, basis.google, basis),
  };
}
