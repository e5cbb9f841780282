import { isDeepStrictEqual } from 'node:util';
import { shareable } from '../config/shareable.ts';
import { loadSpec, type Spec, type SpecOptions } from '../config/spec.ts';
import { hasCode } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { listed } from '../core/words.ts';
import { CLUSTER, type StoredCluster } from '../state/cluster.ts';
import { readDocument, writeDocument } from '../state/document.ts';
import { openSession, type Session } from '../session/session.ts';

/**
 * The cluster that the flags, variables and file name. With no file, the spec that `up` stored
 * takes its place. `checkLocal` judges the user's own files before any request is made.
 */
export async function openCluster(
  options: SpecOptions,
  runtime: Runtime,
  checkLocal?: (spec: Spec) => Promise<void>,
): Promise<Session> {
  const spec = await loadSpec(options, runtime);
  await checkLocal?.(spec);
  const session = openSession(spec, runtime);
  const stored = spec.file ? undefined : await readStored(session);
  if (!stored) return session;
  // The spec names the mirrors that VMs boot from, so it must not come from a stranger's bucket.
  await session.store.inspect();
  if (stored.leftOut.length > 0) {
    const message = `With no cluster file, this run goes without ${listed(stored.leftOut)}.`;
    warn(runtime, 'stored-spec', message, 'Pass --config to run hooks and render templates anew.');
  }
  return openSession(
    await loadSpec(options, runtime, stored.spec, `${session.store.location}/${CLUSTER.name}`),
    runtime,
  );
}

async function readStored(session: Session): Promise<StoredCluster | undefined> {
  try {
    return (await readDocument(session.store, CLUSTER)).content;
  } catch (error) {
    // Looking at a cluster that the original scripts made needs no right to Storage.
    if (!hasCode(error, 'forbidden', 'api-disabled')) throw error;
    warn(session, 'stored-spec', error, 'Going on without any settings that are stored there.');
    return undefined;
  }
}

/** What is stored, and what this session's spec would make of it. */
export async function specToStore({ spec, store }: Session, phase?: StoredCluster['phase']) {
  const { content: stored } = await readDocument(store, CLUSTER);
  const next = { phase: phase ?? stored?.phase ?? 'creating', ...(await shareable(spec, stored)) };
  // An upgrade neither applies nor checks the network, so a stale variable in its shell must not stick.
  if (!phase && stored) next.spec.network = stored.spec.network;
  return { stored, next, differs: !isDeepStrictEqual(stored, next) };
}

/** Keeps the stored spec in step. Only `up` starts one, by giving a `phase`. The caller holds the lock. */
export async function rememberSpec(session: Session, phase?: StoredCluster['phase']): Promise<void> {
  const { stored, next, differs } = await specToStore(session, phase);
  if (differs && (stored || phase)) await writeDocument(session.store, CLUSTER, next);
}
