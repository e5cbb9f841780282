import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Balancer, Machine } from '../../../src/sandbox/machines.ts';
import type { Network } from '../../../src/sandbox/network.ts';
import { get } from './http.ts';
import type { Vpc } from './vpc.ts';

const PORT = 443;

/** Balancers in front of API servers. Each backend is asked for /readyz once a second. */
export class Balancers {
  private current: Balancer[] = [];
  private healthy = new Set<string>();
  private readonly served = new Set<string>();
  private turn = 0;
  private open = true;

  constructor(
    private readonly vpc: Vpc,
    private readonly network: Network,
  ) {
    void this.keepChecking();
  }

  async update(balancers: Balancer[]): Promise<void> {
    this.current = balancers;
    for (const { address } of balancers) {
      if (this.served.has(address)) continue;
      this.served.add(address);
      const accept = (socket: Duplex) => this.forward(address, socket);
      this.network.serve(address, PORT, accept);
      await this.vpc.namespace.shell(`ip address add ${address}/32 dev lo`);
      await this.vpc.namespace.listen(address, PORT, accept);
    }
  }

  /** The guest agent makes these local, so a backend answers its own calls to them. */
  addressesOf(machine: Machine): string[] {
    return this.current
      .filter(({ backends }) => backends.some(({ id }) => id === machine.id))
      .map(({ address }) => address);
  }

  close(): void {
    this.open = false;
  }

  private forward(address: string, socket: Duplex): void {
    const backends = this.current.find((balancer) => balancer.address === address)?.backends ?? [];
    const healthy = backends.filter(({ internalIp }) => this.healthy.has(internalIp));
    if (healthy.length === 0) return void socket.destroy();
    this.vpc.to(healthy[this.turn++ % healthy.length].internalIp, PORT)(socket);
  }

  private async keepChecking(): Promise<void> {
    while (this.open) {
      const addresses = new Set(
        this.current.flatMap(({ backends }) => backends.map(({ internalIp }) => internalIp)),
      );
      await Promise.all([...addresses].map((address) => this.check(address)));
      await sleep(1000, undefined, { ref: false });
    }
  }

  private async check(address: string): Promise<void> {
    const answer = await this.vpc.namespace
      .connect(address, PORT)
      .then((socket) => get(socket, '/readyz', { tls: true }))
      .catch(() => undefined);
    if (answer?.status === 200) this.healthy.add(address);
    else this.healthy.delete(address);
  }
}
