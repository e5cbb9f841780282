import type { Duplex } from 'node:stream';
import type { Machine } from '../../../src/sandbox/machines.ts';
import type { Acceptor } from '../../../src/sandbox/network.ts';
import { Namespace } from './namespace.ts';

/** The VMs' router, and the address of the mirrors. */
export const GATEWAY = '172.31.0.1';
const MTU = 1460;

/** Routes between the VMs and their alias ranges. It has no default route, so nothing can leave. */
export class Vpc {
  private links = 0;

  private constructor(readonly namespace: Namespace) {}

  static async create(): Promise<Vpc> {
    const namespace = await Namespace.create();
    // Like Compute Engine, it drops what a VM sends from an address that is not its own.
    await namespace.shell(`
      ip address add ${GATEWAY}/32 dev lo
      echo 1 >/proc/sys/net/ipv4/ip_forward
      echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter`);
    return new Vpc(namespace);
  }

  /** Gives the VM a /32 behind a gateway, as on Compute Engine. Resolves to a function that pulls the cable. */
  async attach(guest: Namespace, { internalIp, aliasRanges }: Machine): Promise<() => Promise<unknown>> {
    const link = `vm${++this.links}`;
    await this.namespace.shell(`
      ip link add ${link} mtu ${MTU} type veth peer name ens4 mtu ${MTU} netns ${guest.pid}
      ip link set ${link} up
      ip route replace ${internalIp}/32 dev ${link} src ${GATEWAY}
      for range in ${aliasRanges.join(' ')}; do ip route replace $range via ${internalIp} src ${GATEWAY}; done`);
    await guest.shell(`
      echo 0 >/proc/sys/net/ipv4/ip_forward
      ip address add ${internalIp}/32 dev ens4
      ip link set ens4 up
      ip route add ${GATEWAY}/32 dev ens4
      ip route add default via ${GATEWAY}
      ip route add unreachable 169.254.0.0/16`);
    return () => this.namespace.shell(`ip link delete ${link}`);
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
}

function splice(client: Duplex, server: Duplex): void {
  if (client.destroyed) return void server.destroy();
  client.pipe(server).pipe(client);
  client.on('close', () => server.destroy());
  server.on('close', () => client.end());
}
