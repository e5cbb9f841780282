import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isReady } from '../../sandbox/kubernetes/support/objects.ts';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';
const SYNC_MS = 100;
const HEARTBEAT_MS = 5000;

/** Stands in for the kubelets of a real control plane. Pods heed the same annotations as in the sandbox. */
export class Kubelets {
  private readonly heartbeats = new Map();
  private closed = false;
  private readonly done;

  constructor(private readonly api) {
    this.done = this.run();
  }

  /** Registers the machine's Node, or takes over the one that has its name. */
  async boot({ name, version, zone, providerId, address, cpus, memoryMb, labels }) {
    const capacity = { cpu: String(cpus), memory: `${memoryMb}Mi`, pods: '110' };
    const status = {
      capacity,
      allocatable: capacity,
      addresses: [{ type: 'InternalIP', address }],
      nodeInfo: { kubeletVersion: version, bootID: randomUUID() },
      conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }],
    };
    const metadata = {
      name,
      labels: { 'kubernetes.io/hostname': name, 'topology.kubernetes.io/zone': zone, ...labels },
    };
    const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
    const created = await this.api.post('/api/v1/nodes', {
      metadata: { ...metadata, annotations },
      spec: { providerID: providerId },
      status,
    });
    if (created.status === 409) await this.api.patch(`/api/v1/nodes/${name}/status`, { status });
    await this.api.post(LEASES, {
      metadata: { name },
      spec: { holderIdentity: name, leaseDurationSeconds: 40 },
    });
    this.heartbeats.set(name, 0);
  }

  stop(name) {
    this.heartbeats.delete(name);
  }

  close() {
    this.closed = true;
    return this.done;
  }

  private async run() {
    for (; !this.closed; await sleep(SYNC_MS)) {
      for (const [name, last] of this.heartbeats)
        if (Date.now() > last + HEARTBEAT_MS) await this.renewLease(name);
      const { items } = await this.api.read('/api/v1/pods');
      for (const pod of items) if (this.heartbeats.has(pod.spec.nodeName)) await this.sync(pod);
      await this.attachDisks();
    }
  }

  /** The part of a disk driver. */
  private async attachDisks() {
    const { items } = await this.api.read(ATTACHMENTS);
    for (const { metadata } of items.filter(({ status }) => !status.attached))
      await this.api.patch(`${ATTACHMENTS}/${metadata.name}/status`, { status: { attached: true } });
  }

  private renewLease(name) {
    this.heartbeats.set(name, Date.now());
    // The API takes exactly six digits here.
    return this.api.patch(`${LEASES}/${name}`, {
      spec: { renewTime: new Date().toISOString().replace('Z', '000Z') },
    });
  }

  private async sync(pod) {
    const { name, namespace, uid, annotations = {}, deletionTimestamp } = pod.metadata;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    const direction = (key) => annotations[`sandbox.kuberoll.dev/${key}`];
    if (deletionTimestamp) {
      if (direction('stop-after') !== 'never')
        await this.api.delete(path, { gracePeriodSeconds: 0, preconditions: { uid } });
      return;
    }
    const phase = direction('phase') ?? 'Running';
    const ready = phase === 'Running' && direction('ready-after') !== 'never';
    if (pod.status.phase === phase && isReady(pod) === ready) return;
    const conditions = ['ContainersReady', 'Ready'].map((type) => ({
      type,
      status: ready ? 'True' : 'False',
    }));
    await this.api.patch(`${path}/status`, { status: { phase, conditions } }, 'strategic-merge');
  }
}
