import { createServer, type AddressInfo, type Server } from 'node:net';
import { once } from 'node:events';
import type { Ensemble } from '../etcd/ensemble.ts';
import type { Host } from '../etcd/host.ts';
import type { Acceptor } from '../network.ts';
import { realTime, type Time } from '../timers.ts';
import { Traffic } from '../traffic.ts';
import { Access } from './api/access.ts';
import { Lists } from './api/list.ts';
import { ControlPlane } from './control-plane.ts';
import { runControllers } from './controllers/all.ts';
import { hasCloudController } from './controllers/cloud.ts';
import { addFillerPods } from './filler.ts';
import { Fleet } from './fleet.ts';
import { kubeconfigOf } from './kubeconfig.ts';
import { Ledger } from './ledger.ts';
import { Loop } from './loop.ts';
import { minorOf, type Machine, type Master } from './machine.ts';
import { applyManifests, ensureNamespace } from './manifests.ts';
import type { KubeObject } from './model/objects.ts';
import { Store } from './model/store.ts';
import { createAuthority, issue, type KeyPair } from './pki.ts';
import { DEFAULT_TIMINGS, type StartupTaint, type Timings, type World } from './world.ts';

export interface ClusterOptions {
  name: string;
  /** The control plane's version until a master is up. */
  version: string;
  authority?: KeyPair;
  etcdAuthority?: KeyPair;
  /** Whether a cloud controller deletes the Node of a VM that is destroyed. */
  deletesNodes?: boolean;
  /** How long a bearer token lasts. */
  tokenSeconds?: number;
  /** What even an administrator may not do, such as `create pods/eviction`. */
  forbidden?: string[];
  timings?: Partial<Timings>;
  /** The size of etcd's database, whose quota is 2 GiB. */
  etcdBytes?: number;
  startupTaints?: StartupTaint[];
  traffic?: Traffic;
  time?: Time;
}

/** An accident, such as a preemption, is not held against the client in the ledger. */
interface Cause {
  accident?: boolean;
}

export async function createCluster(options: ClusterOptions): Promise<Cluster> {
  const authority = options.authority ?? (await createAuthority(options.name));
  const etcdAuthority = options.etcdAuthority ?? (await createAuthority('etcd-ca'));
  return new Cluster(options, authority, etcdAuthority);
}

/** A simulated Kubernetes cluster, driven by the VMs that boot into it. */
export class Cluster {
  readonly ledger: Ledger;
  private readonly world: World;
  private readonly access: Access;
  private readonly fleet: Fleet;
  private readonly masters: ControlPlane;
  private readonly ports: Server[] = [];
  private isPaused = false;

  constructor(
    private readonly options: ClusterOptions,
    readonly authority: KeyPair,
    readonly etcdAuthority: KeyPair,
  ) {
    const { time = realTime } = options;
    const world: World = {
      store: new Store(time),
      loop: new Loop(time, () => !this.isPaused && this.etcd.leader !== undefined),
      timings: { ...DEFAULT_TIMINGS, ...options.timings },
      startupTaints: options.startupTaints ?? [],
      kubelets: new Map(),
      watches: new Set(),
      minor: () => minorOf(this.masters.version ?? options.version),
    };
    this.world = world;
    this.ledger = new Ledger(world);
    this.access = new Access(world.store, options);
    this.fleet = new Fleet(world, this.ledger);
    const { ledger, access, fleet } = this;
    const traffic = options.traffic ?? new Traffic(time);
    this.masters = new ControlPlane({
      world,
      ledger,
      access,
      fleet,
      traffic,
      authority,
      etcdAuthority,
      lists: new Lists(),
    });
    this.etcd.dbSize = options.etcdBytes ?? this.etcd.dbSize;
    runControllers(world);
    for (const name of ['default', 'kube-system', 'kube-public', 'kube-node-lease'])
      ensureNamespace(world.store, name);
  }

  get etcd(): Ensemble {
    return this.masters.etcd.ensemble;
  }

  snapshot(): Buffer {
    return this.masters.etcd.snapshot();
  }

  etcdCertificate(): Promise<KeyPair> {
    return issue(this.etcdAuthority, { commonName: 'client' });
  }

  adminCertificate({ validMs }: { validMs?: number } = {}): Promise<KeyPair> {
    return issue(this.authority, { commonName: 'admin', organization: 'system:masters', validMs });
  }

  issueToken(seconds?: number): string {
    return this.access.issueToken(seconds);
  }

  /** Ends every token that has been issued so far. */
  expireTokens(): void {
    this.access.expireTokens();
  }

  async kubeconfig(entry: {
    server: string;
    context: string;
    auth?: 'certificate' | 'token';
    validMs?: number;
  }) {
    const credentials = entry.auth === 'token' ? this.issueToken() : await this.adminCertificate(entry);
    return kubeconfigOf(entry.context, entry.server, this.authority.cert, credentials);
  }

  /** The kubelet keeps trying for as long as it is refused or the API is down. */
  bootNode(machine: Machine): void {
    this.fleet.boot(machine);
  }

  bootMaster(master: Master): Promise<void> {
    return this.masters.bootMaster(master);
  }

  /** A member of the cluster's etcd on a VM that Kubernetes does not list. */
  bootEtcd(host: Host): Promise<void> {
    return this.masters.bootEtcd(host);
  }

  /** A data disk has been snapshotted, or made from a snapshot. */
  copyDisk(from: string, to: string): void {
    this.masters.etcd.copyDisk(from, to);
  }

  /** The VM has lost power. Its Node stays, and looks Ready for a while. */
  stop(vm: string, cause: Cause = {}): void {
    this.masters.stop(vm, cause);
    this.fleet.stop(vm, cause);
  }

  destroy(vm: string, cause: Cause = {}): void {
    this.masters.stop(vm, cause);
    this.fleet.stop(vm, cause);
    const deletesNode = this.options.deletesNodes || hasCloudController(this.world);
    this.fleet.destroy(vm, { ...cause, deletesNode });
  }

  /** The Node is not Ready for `ms`, though its VM and its pods run on. */
  flap(nodeName: string, ms: number): void {
    this.fleet.flap(nodeName, ms);
  }

  /** The open watches send nothing more, as when a NAT forgets them. The returned function resets them. */
  silenceWatches(): () => void {
    const resets = [...this.world.watches].map((silence) => silence());
    return () => resets.forEach((reset) => reset());
  }

  /** What takes connections to a port of a VM. */
  listener(vm: string, port: number): Acceptor | undefined {
    return this.masters.listener(vm, port);
  }

  /** Whether the VM's API server would pass a health check. */
  isServing(vm: string): boolean {
    return this.masters.isServing(vm);
  }

  /** Opens a loopback port that leads to a VM's, by default to any API server that is serving. Returns its URL. */
  async listen(vm?: string, port = 443): Promise<string> {
    const server = createServer({ noDelay: true }, (socket) => {
      const accept = this.listener(vm ?? this.masters.anyServing() ?? '', port);
      if (accept) accept(socket);
      else socket.destroy();
    });
    this.ports.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  apply(manifests: unknown[]): void {
    applyManifests(this.world.store, manifests);
  }

  addFillerPods(perNode: number): void {
    addFillerPods(this.world, perNode);
  }

  /** Skips ahead until nodes have joined, and pods are placed and ready wherever they can be. */
  settle(): void {
    this.world.loop.settle();
  }

  /** The API goes on answering, but nothing reacts until the returned function is called. */
  pauseControllers(): () => void {
    this.isPaused = true;
    return () => {
      this.isPaused = false;
      this.world.loop.wake();
    };
  }

  list(resource: string, namespace?: string): KubeObject[] {
    const all = this.world.store.table(resource).all();
    return namespace ? all.filter(({ metadata }) => metadata.namespace === namespace) : all;
  }

  /** The namespace defaults to `default`, where the resource has one. */
  get(resource: string, name: string, namespace = 'default'): KubeObject | undefined {
    const table = this.world.store.table(resource);
    return table.get(name, namespace) ?? table.get(name);
  }

  patch(resource: string, name: string, mergePatch: object, namespace?: string): void {
    const object = this.get(resource, name, namespace);
    if (!object) throw new Error(`There are no ${resource} named ${name}.`);
    this.world.store.table(resource).update(object, mergePatch);
  }

  remove(resource: string, name: string, namespace?: string): void {
    this.world.store.table(resource).remove(this.get(resource, name, namespace));
  }

  async close(): Promise<void> {
    this.world.loop.close();
    this.masters.close();
    await Promise.all(this.ports.splice(0).map((server) => once(server.close(), 'close')));
  }
}
