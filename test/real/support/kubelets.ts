import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isReady } from '../../sandbox/kubernetes/support/objects.ts';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';
const WATCH = 'watch=true&timeoutSeconds=86400';
const SYNC_MS = 20;
const HEARTBEAT_MS = 5000;

/** The API takes exactly six digits here. */
const microTime = () => new Date().toISOString().replace('Z', '000Z');

/** Stands in for the kubelets of a real control plane. Pods heed the same annotations as in the sandbox. */
export class Kubelets {
  private readonly heartbeats = new Map();
  /** Every pod, by uid, as a watch shows it. */
  readonly pods = new Map();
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
    const created = await this.api.post('/api/v1/nodes?fieldManager=kubelet', {
      metadata: { ...metadata, annotations },
      spec: { providerID: providerId },
      status,
    });
    if (created.status === 409) await this.api.patch(`/api/v1/nodes/${name}/status`, { status });
    // The node controller takes no renewal for later than a Lease that it first saw without one.
    await this.api.post(LEASES, {
      metadata: { name },
      spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime: microTime() },
    });
    this.heartbeats.set(name, 0);
  }

  stop(name) {
    this.heartbeats.delete(name);
  }

  stopAll() {
    this.heartbeats.clear();
  }

  close() {
    this.closed = true;
    return this.done;
  }

  private async run() {
    const [podEvents, attachmentEvents] = await Promise.all(
      ['/api/v1/pods', ATTACHMENTS].map((path) => this.api.watch(`${path}?${WATCH}`)),
    );
    const synced = new WeakSet();
    for (; !this.closed; await sleep(SYNC_MS)) {
      for (const [name, last] of this.heartbeats)
        if (Date.now() > last + HEARTBEAT_MS) await this.renewLease(name);
      for (const { type, object } of podEvents.splice(0))
        if (type === 'DELETED') this.pods.delete(object.metadata.uid);
        else this.pods.set(object.metadata.uid, object);
      const due = [...this.pods.values()].filter(
        (pod) => this.heartbeats.has(pod.spec.nodeName) && !synced.has(pod),
      );
      for (const pod of due) synced.add(pod);
      await Promise.all(due.map((pod) => this.sync(pod)));
      // The part of a disk driver.
      for (const { type, object } of attachmentEvents.splice(0))
        if (type === 'ADDED')
          await this.api.patch(`${ATTACHMENTS}/${object.metadata.name}/status`, {
            status: { attached: true },
          });
    }
  }

  private renewLease(name) {
    this.heartbeats.set(name, Date.now());
    return this.api.patch(`${LEASES}/${name}`, {
      spec: { renewTime: microTime() },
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
