import { hostname } from 'node:os';
import { z } from 'zod';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, KuberollError, orFailure } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import { orWarn } from '../core/report.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import type { ObjectMeta } from '../kube/types.ts';
import { type LockedRun, type Reader, revise, type Session } from '../session/session.ts';
import { type Holder, holderSchema, isAlive, LEASE_MS, lockedError, RENEW_MS } from '../state/lock.ts';
import { processTableId } from '../state/process-table.ts';

// The lock is kept with the state, so a run with another --state would not see it. A run that drains nodes
// therefore also keeps a copy in the cluster. That is done as far as the API allows: a lone master takes it away.

const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
const NAME = 'kuberoll-lock';
const PATH = `${CONFIG_MAPS}/${NAME}`;

const presenceSchema = holderSchema.extend({ cluster: z.string(), state: z.string() });

interface ConfigMap {
  metadata: ObjectMeta;
  data?: { holder?: string };
}

/** A folder of the same name on another machine, or in another container, may be another folder. */
function sharesState(
  { state, host, processTable }: z.output<typeof presenceSchema>,
  { store }: Reader,
): boolean {
  const isHere = host === hostname() && processTable === (processTableId() ?? 'unknown');
  return state === store.location && (state.includes('://') || isHere);
}

/** `undefined` if the API cannot be asked. */
async function read({ kube, spec }: Reader) {
  const answer = await orFailure(kube.probe<ConfigMap>(PATH));
  if (answer instanceof KuberollError) return answer.code === 'not-found' ? {} : undefined;
  const { data } = presenceSchema.safeParse(tryJson(answer.data?.holder ?? ''));
  return {
    metadata: answer.metadata,
    holder: data?.cluster === ownershipDescription(spec) ? data : undefined,
  };
}

/** Fails if a run that keeps its state elsewhere is at work on the cluster. */
export async function expectNoOtherRun(reader: Reader) {
  const found = await read(reader);
  const holder = found?.holder;
  if (!holder || sharesState(holder, reader) || !isAlive(holder, reader.clock.now())) return found;
  const { message, remedy } = lockedError(holder);
  throw failure('locked', `${message} It keeps its state in ${holder.state}.`, remedy);
}

/** For `unlock --yes`. The answer is whose copy it was. */
export async function breakPresence(session: Session): Promise<Holder | undefined> {
  const { metadata, holder } = (await read(session)) ?? {};
  if (holder)
    await orWarn(session, 'lock-kept', 'Its lease will run out.', () =>
      session.kube.delete(PATH, metadata?.uid),
    );
  return holder;
}

/** Runs `work` with the copy in place. Its lock is then also lost to a run that has taken the copy over. */
export async function withPresence<T>(
  run: LockedRun,
  holder: Holder,
  work: (run: LockedRun) => Promise<T>,
): Promise<T> {
  const [ended, overtaken] = [new AbortController(), new AbortController()];
  // It must outlive an interrupt, as the lock does.
  const steady = revise(run, { signal: ended.signal });
  const check = () =>
    expectNoOtherRun(steady).catch((error: unknown) => {
      if (hasCode(error, 'locked')) overtaken.abort(error);
      throw error;
    });
  const renew = async () => {
    const found = await check();
    const expires = new Date(run.clock.now() + LEASE_MS).toISOString();
    const data = {
      holder: JSON.stringify({
        ...holder,
        expires,
        cluster: ownershipDescription(run.spec),
        state: run.store.location,
      }),
    };
    const object = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: NAME, resourceVersion: found?.metadata?.resourceVersion },
      data,
    };
    const written =
      found &&
      (await orFailure(
        found.metadata
          ? steady.kube.once('PUT', PATH, object)
          : steady.kube.once('POST', CONFIG_MAPS, object),
      ));
    // Another run was quicker, or it was this one's own earlier request.
    if (hasCode(written, 'conflict')) await check();
  };
  await renew();
  const renewing = (async () => {
    while (!run.lock.lost.aborted) await run.clock.sleep(2 * RENEW_MS, ended.signal).then(renew);
  })().catch(() => undefined);

  const lock = {
    lost: AbortSignal.any([run.lock.lost, overtaken.signal]),
    assertHeld: () => check().then(() => run.lock.assertHeld()),
  };
  try {
    return await work(revise({ ...run, lock }, { signal: AbortSignal.any([run.signal, overtaken.signal]) }));
  } catch (error) {
    throw overtaken.signal.aborted ? overtaken.signal.reason : error;
  } finally {
    ended.abort();
    await renewing;
    const last = revise(run, { signal: new AbortController().signal });
    if ((await read(last))?.holder?.id === holder.id)
      await orFailure(last.kube.once('DELETE', PATH, undefined, 10 * SECOND));
  }
}
