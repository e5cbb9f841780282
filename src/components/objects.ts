import { MINUTE } from '../core/duration.ts';
import { clauseOf, hasCode } from '../core/errors.ts';
import { narrator } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { locator, type Manifest, type Place } from '../kube/manifests.ts';
import type { Session } from '../session/session.ts';

/** An earlier object may have to take effect first: a CustomResourceDefinition, or a webhook's pods. */
export function applyObject(session: Session, subject: string, { object, text }: Manifest): Promise<void> {
  const wait: Wait = {
    what: `${object.kind} ${object.metadata?.name} to be accepted`,
    timeoutMs: 5 * MINUTE,
    eager: true,
    code: 'addon',
    remedy: 'Correct the add-on, and run the same command again.',
    onPending: narrator(session, subject),
  };
  return waitFor(session, wait, async () => {
    const place = await locator(session.kube)(object);
    if (!place) return new Pending(`${object.apiVersion} has no such kind`);
    return session.kube.apply(place.path, text).then(
      () => undefined,
      (error: unknown) => {
        if (!hasCode(error, 'kube-rejected', 'kube-forbidden', 'not-found')) throw error;
        return new Pending(clauseOf(error));
      },
    );
  });
}

/** Returns once it is seen to be gone. */
export async function deleteObject(session: Session, { kind, name, path }: Place): Promise<void> {
  await session.kube.delete(`${path}?propagationPolicy=Background`);
  const wait: Wait = {
    what: `${kind} ${name} to be deleted`,
    timeoutMs: session.spec.upgrade.drainTimeout,
    eager: true,
    code: 'not-deleted',
    remedy: 'Find out which finalizer holds it. Then run the same command again.',
  };
  await waitFor(session, wait, async () =>
    (await session.kube.find(path)) ? new Pending('it is still there') : undefined,
  );
}
