import { Endpoint } from '../etcd/endpoint.ts';
import { EtcdError } from '../etcd/ensemble.ts';
import { Hosts } from '../etcd/hosts.ts';
import type { Acceptor } from '../network.ts';
import type { Traffic } from '../traffic.ts';
import { kubernetesApi, type Backend } from './api/api.ts';
import type { Fleet } from './fleet.ts';
import { minorOf, type Master } from './machine.ts';
import { issue, type KeyPair } from './pki.ts';

export interface Surroundings extends Backend {
  fleet: Fleet;
  traffic: Traffic;
  authority: KeyPair;
  etcdAuthority: KeyPair;
}

interface Boot {
  master: Master & { etcdVersion: string };
  api?: Endpoint;
}

const API_PORTS = [443, 6443];

/** The masters that have power: each has an API server, which works while its own etcd member does. */
export class ControlPlane {
  readonly etcd: Hosts;
  /** That of the master that booted last. */
  version?: string;
  private readonly boots = new Map<string, Boot>();

  constructor(private readonly around: Surroundings) {
    const { store, loop } = around.world;
    this.etcd = new Hosts(
      () => store.version,
      () => loop.soon('components', () => this.reportComponents()),
    );
  }

  get serving(): Master[] {
    return [...this.boots.values()].map(({ master }) => master).filter(({ name }) => this.isServing(name));
  }

  isServing(vm: string): boolean {
    return this.etcd.ensemble.serves(this.etcd.memberOn(vm));
  }

  async boot(given: Master): Promise<void> {
    const { authority, traffic, fleet } = this.around;
    const master = {
      ...given,
      etcdVersion: given.etcdVersion ?? (minorOf(given.version) < 6 ? '2.2.1' : '3.5.21'),
    };
    const boot: Boot = { master };
    this.stop(master.name, { accident: true });
    this.boots.set(master.name, boot);

    const addresses = [
      master.name,
      master.address,
      master.externalAddress ?? [],
      'localhost',
      '127.0.0.1',
    ].flat();
    const names = [
      ...addresses,
      ...(master.names ?? []),
      'kubernetes',
      'kubernetes.default',
      'kubernetes.default.svc',
    ];
    const pair = await issue(authority, { commonName: 'kube-apiserver', names });
    if (this.boots.get(master.name) !== boot) return;
    const api = kubernetesApi(this.around, master.version, () => this.isServing(master.name));
    boot.api = new Endpoint(traffic, api, { ...pair, ca: authority.cert, rejectUnauthorized: false });
    try {
      this.etcd.start(master);
    } catch (error) {
      if (!(error instanceof EtcdError)) throw error;
      return master.log?.(error.message);
    }
    this.version = master.version;
    if (master.registers !== false) fleet.boot(master, true);
  }

  stop(vm: string, { accident = false }): void {
    const hadQuorum = this.etcd.ensemble.leader !== undefined;
    this.boots.get(vm)?.api?.hangUp();
    this.boots.delete(vm);
    this.etcd.stop(vm);
    // A lone master cannot be replaced without a gap, so that is no fault.
    const { leader, voters } = this.etcd.ensemble;
    if (hadQuorum && !leader && voters.length > 1 && !accident) this.around.ledger.recordQuorumLoss(vm);
  }

  listener(vm: string, port: number): Acceptor | undefined {
    const api = this.boots.get(vm)?.api;
    if (!api || !API_PORTS.includes(port)) return undefined;
    return (socket) => (this.etcd.memberOn(vm) ? api.accept(socket) : socket.destroy());
  }

  close(): void {
    for (const vm of this.boots.keys()) this.stop(vm, { accident: true });
  }

  private reportComponents(): void {
    const conditions = [{ type: 'Healthy', status: 'True', message: 'ok' }];
    for (const name of ['controller-manager', 'etcd-0', 'scheduler'])
      this.around.world.store.table('componentstatuses').upsert({ metadata: { name }, conditions });
  }
}
