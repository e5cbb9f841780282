import { failure, KuberollError } from '../core/errors.ts';
import { CORDON } from '../kube/marks.ts';
import { NODES } from '../kube/nodes.ts';
import { bootId, type Node } from '../kube/types.ts';
import type { Seat } from '../state/masters.ts';
import type { Session } from '../session/session.ts';
import { BLOCKED, drain } from '../machine/drain.ts';
import { cordon, unmark } from '../machine/cordon.ts';

/** Masters run pods too: CoreDNS tolerates them. `template` is empty for a VM that only leaves. */
export async function empty(session: Session, { path, node: name }: Seat, template: string): Promise<void> {
  const node = name === undefined ? undefined : await session.kube.find<Node>(`${NODES}/${name}`);
  if (!node) return;
  await cordon(session.kube, node.metadata.name, { vm: path, template }, { bootId: bootId(node) ?? '' });
  await drain(session, node.metadata.name).catch((error: unknown) => {
    if (!(error instanceof KuberollError && error.code === BLOCKED && error.remedy?.includes('--on-blocked')))
      throw error;
    throw failure(
      BLOCKED,
      error.message,
      'The VM was kept. Mend the cause, or raise --drain-timeout, and run again.',
    );
  });
}

export async function restoreScheduling({ kube }: Session, { node }: Seat): Promise<void> {
  if (node !== undefined) await unmark(kube, node, [CORDON]);
}
