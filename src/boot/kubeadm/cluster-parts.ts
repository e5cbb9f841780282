import { MINUTE } from '../../core/duration.ts';
import { hasCode } from '../../core/errors.ts';
import { warn } from '../../core/report.ts';
import { Pending, type Wait, waitFor } from '../../core/wait.ts';
import { NODES, peek } from '../../kube/nodes.ts';
import { rolloutPending } from '../../kube/rollout.ts';
import type { Node } from '../../kube/types.ts';
import type { Reader } from '../../session/session.ts';
import { APPLIED_CONFIG_MAP, REVISION_ANNOTATION } from '../layout.ts';

/** The last master to agree applies kube-proxy, CoreDNS, kubeadm's configuration and the add-ons, and says so. */
export async function awaitClusterParts(
  reader: Reader,
  nodes: string[],
  version?: string,
  isRollback = false,
): Promise<void> {
  const wait: Wait = {
    what: 'the cluster-wide parts to follow the masters',
    timeoutMs: reader.spec.upgrade.bootTimeout,
    eager: true,
    code: 'cluster-parts',
    remedy:
      "Look for `kuberoll-boot` on the last master's serial console, and for a control-plane Node that has no VM.",
  };
  await waitFor(reader, wait, async () => {
    const applied = await peek<{ data?: Record<string, string> }>(reader.kube, APPLIED_CONFIG_MAP);
    if (applied instanceof Pending) return applied;
    if (applied.data?.version !== version) return new Pending(`they are those of ${applied.data?.version}`);
    const others = [];
    for (const name of nodes) {
      const node = await peek<Node>(reader.kube, `${NODES}/${name}`);
      if (node instanceof Pending) return node;
      if (node.metadata.annotations?.[REVISION_ANNOTATION] !== applied.data?.revision) others.push(name);
    }
    // One that is put back beside masters that never moved may have add-ons that were applied since they booted.
    const isSettled = others.length === 0 || (isRollback && others.length < nodes.length);
    return isSettled ? undefined : new Pending(`${others[0]} booted with others`);
  });
  await awaitKubeProxy(reader);
}

/**
 * A kube-proxy that is restarting goes on sending requests to pods that a drain has since evicted, so
 * the nodes should wait for it. One dead node can hold it up for ever, so the deadline only warns.
 */
async function awaitKubeProxy(reader: Reader): Promise<void> {
  const timeoutMs = Math.min(reader.spec.upgrade.bootTimeout, 5 * MINUTE);
  try {
    await waitFor(reader, { what: 'kube-proxy to roll out', timeoutMs, eager: true }, () =>
      rolloutPending(reader.kube, 'kube-proxy'),
    );
  } catch (error) {
    if (!hasCode(error, 'timeout')) throw error;
    warn(reader, 'cluster-parts', error, 'It carries on by itself. A node that is down holds it up.');
  }
}
