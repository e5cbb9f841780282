import type { Duplex } from 'node:stream';
import type { Machine } from '../../../src/sandbox/machines.ts';
import type { Acceptor } from '../../../src/sandbox/network.ts';
import { Namespace } from './namespace.ts';

/** The VMs' router, and the address of the mirrors. */
export const GATEWAY = '172.31.0.1';
export const MTU = 1460;

/** Routes between the VMs and their alias ranges. It has no default route, so nothing can leave. */
export class Vpc {
  private links = 0;

  private constructor(readonly namespace: Namespace) {}

  static async create(): Promise<Vpc> {
    const namespace = await Namespace.create();
    // Like Compute Engine, it drops what a VM sends from an address that is not its own.
    await namespace.shell(`
      ip address add ${GATEWAY}/32 dev lo
      ip route add unreachable 169.254.0.0/16
      echo 1 >/proc/sys/net/ipv4/ip_forward
      echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter`);
    return new Vpc(namespace);
  }

  /** Gives the VM a /32 behind a gateway, as on Compute Engine. Resolves to a function that pulls the cable. */
  async attach(guest: Namespace, machine: Machine): Promise<() => Promise<unknown>> {
    const link = `vm${++this.links}`;
    await this.namespace.shell(`ip link add ${link} type veth peer name ens4 mtu ${MTU} netns ${guest.pid}`);
    const unplug = await this.route(link, machine);
    await guest.shell(`
      echo 0 >/proc/sys/net/ipv4/ip_forward
      ip address add ${machine.internalIp}/32 dev ens4
      ip link set ens4 up
      ip route add ${GATEWAY}/32 dev ens4
      ip route add default via ${GATEWAY}
      ip route add unreachable 169.254.0.0/16`);
    return unplug;
  }

  /** The same for an emulator, whose guest sets up its own end. */
  async attachTap(machine: Machine) {
    const link = `vm${++this.links}`;
    await this.namespace.shell(`ip tuntap add ${link} mode tap`);
    return { link, unplug: await this.route(link, machine) };
  }

  /** Hands connections on to an address in the VPC. */
  to(host: string, port: number): Acceptor {
    return (client) => {
      client.on('error', () => client.destroy());
      this.namespace.connect(host, port).then(
        (server) => splice(client, server),
        () => client.destroy(),
      );
    };
  }

  private async route(link: string, { internalIp, aliasRanges }: Machine): Promise<() => Promise<unknown>> {
    await this.namespace.shell(`
      ip link set ${link} mtu ${MTU} up
      ip route replace ${internalIp}/32 dev ${link} src ${GATEWAY}
      for range in ${aliasRanges.join(' ')}; do ip route replace $range via ${internalIp} src ${GATEWAY}; done`);
    return () => this.namespace.shell(`ip link delete ${link}`);
  }
}

function splice(client: Duplex, server: Duplex): void {
  if (client.destroyed) return void server.destroy();
  client.pipe(server).pipe(client);
  client.on('close', () => server.destroy());
  server.on('close', () => client.end());
}
