import { Endpoint } from '../etcd/endpoint.ts';
import { DEFAULT_VERSION, type Host, type Outcome } from '../etcd/host.ts';
import { Hosts } from '../etcd/hosts.ts';
import type { Acceptor } from '../network.ts';
import type { Traffic } from '../traffic.ts';
import { kubernetesApi, type Backend } from './api/api.ts';
import { portForwarder } from './api/port-forward.ts';
import { announceRevision, reportComponents } from './cluster-wide.ts';
import type { Fleet } from './fleet.ts';
import { minorOf, type Master } from './machine.ts';
import { issue, type KeyPair } from './pki.ts';

export interface Surroundings extends Backend {
  fleet: Fleet;
  traffic: Traffic;
  authority: KeyPair;
  etcdAuthority: KeyPair;
}

const API_PORTS = [443, 6443];
const ETCD_PORT = 2379;
const ETCD3_SINCE = 6;
const LOCAL_NAMES = ['localhost', '127.0.0.1'];
const SERVICE_NAMES = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc'];

/** The masters and etcd hosts that have power. A master's API server works while its own etcd member does. */
export class ControlPlane {
  readonly etcd: Hosts;
  /** That of the master that came up last. */
  version?: string;
  private readonly boots = new Map<string, { api?: Endpoint }>();

  constructor(private readonly around: Surroundings) {
    const { store, loop } = around.world;
    this.etcd = new Hosts(around.traffic, {
      revision: () => store.version,
      dump: () => store.dump(),
      load(contents) {
        store.load(contents);
        loop.soon('catch up', () => around.fleet.catchUp());
      },
      membersChanged: () => loop.soon('components', () => reportComponents(store)),
    });
  }

  isServing(vm: string): boolean {
    return this.boots.get(vm)?.api !== undefined && this.etcd.ensemble.serves(this.etcd.memberOn(vm));
  }

  anyServing(): string | undefined {
    return [...this.boots.keys()].find((vm) => this.isServing(vm));
  }

  async bootMaster(given: Master): Promise<void> {
    const etcdVersion =
      given.etcdVersion ?? (minorOf(given.version) < ETCD3_SINCE ? '2.2.1' : DEFAULT_VERSION);
    const master = { ...given, etcdVersion, isKubeUp: given.boot === 'kube-env' };
    const onOutcome = (outcome: Outcome) => {
      if ('how' in outcome) this.welcome(master);
      given.onOutcome?.(outcome);
    };
    await this.bootEtcd({ ...master, onOutcome }, this.apiServerOf(master));
  }

  async bootEtcd(host: Host, apiServer?: Promise<Endpoint>): Promise<void> {
    const { etcdAuthority } = this.around;
    const boot = {};
    this.stop(host.name, { accident: true });
    this.boots.set(host.name, boot);
    const subject = { commonName: host.name, names: [host.name, host.address, ...LOCAL_NAMES] };
    const [pair, api] = await Promise.all([issue(etcdAuthority, subject), apiServer]);
    // It may have lost power again while its certificates were being made.
    if (this.boots.get(host.name) !== boot) return;
    this.boots.set(host.name, { api });
    this.etcd.start(host, { ...pair, ca: etcdAuthority.cert });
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

  /** `isLocal` for a connection from the VM itself, as through a port-forward. */
  listener(vm: string, port: number, isLocal = false): Acceptor | undefined {
    const api = this.boots.get(vm)?.api;
    if (port === ETCD_PORT) return this.etcd.listener(vm, isLocal);
    if (!api || !API_PORTS.includes(port)) return undefined;
    return (socket) => (this.etcd.memberOn(vm) ? api.accept(socket) : socket.destroy());
  }

  close(): void {
    for (const vm of this.boots.keys()) this.stop(vm, { accident: true });
  }

  private async apiServerOf({
    name,
    address,
    externalAddress,
    names = [],
    version,
    mayCallKubelets,
  }: Master): Promise<Endpoint> {
    const { authority, traffic } = this.around;
    const all = [name, address, externalAddress ?? [], names, LOCAL_NAMES, SERVICE_NAMES].flat();
    const pair = await issue(authority, { commonName: 'kube-apiserver', names: all });
    const hasEtcd = () => this.isServing(name);
    const tls = { ...pair, ca: authority.cert, rejectUnauthorized: false };
    const endpoint = new Endpoint(traffic, kubernetesApi(this.around, version, hasEtcd), tls);
    endpoint.server.on(
      'upgrade',
      portForwarder(
        this.around,
        traffic,
        (vm, port) => this.listener(vm, port, true),
        hasEtcd,
        mayCallKubelets,
      ),
    );
    return endpoint;
  }

  private welcome(master: Master): void {
    this.version = master.version;
    if (master.registers === false) return;
    this.around.fleet.boot(master, true);
    if (master.boot === 'kubeadm') announceRevision(this.around.world, master);
  }
}
