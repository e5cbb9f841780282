import { createServer, type Server } from 'node:http';
import { connect, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';

/** Takes a client's connection. */
export type Acceptor = (socket: Duplex) => void;

/** Hands connections to a server that listens on this loopback port. */
export function toLoopback(port: number): Acceptor {
  return (socket) => splice(socket, connect({ port, host: '127.0.0.1', noDelay: true }));
}

function splice(one: Duplex, other: Socket): void {
  one.pipe(other).pipe(one);
  one.on('close', () => other.destroy());
  other.on('error', () => one.destroy());
  other.on('close', () => one.end());
}

/** The addresses of VMs and balancers, and the CONNECT proxy that reaches them and nothing else. */
export class Network {
  private readonly services = new Map<string, { accept: Acceptor; open: Set<Duplex> }>();

  /** Answers at `address:port` until the returned function is called, which also cuts its connections. */
  serve(address: string, port: number, accept: Acceptor): () => void {
    const key = `${address}:${port}`;
    const service = { accept, open: new Set<Duplex>() };
    this.services.set(key, service);
    return () => {
      if (this.services.get(key) === service) this.services.delete(key);
      for (const socket of service.open) socket.destroy();
    };
  }

  /** What answers at `address:port`, if anything does. */
  find(address: string, port: number): Acceptor | undefined {
    const service = this.services.get(`${address}:${port}`);
    if (!service) return undefined;
    return (socket) => {
      service.open.add(socket);
      socket.once('close', () => service.open.delete(socket));
      service.accept(socket);
    };
  }

  /** `route` may stand between the client and `find`, as a balancer or a firewall does. */
  proxy(route: (address: string, port: number) => Acceptor | undefined): Server {
    const server = createServer((_, response) => response.writeHead(403).end('Only CONNECT is served.\n'));
    return server.on('connect', (request, socket, head) => {
      socket.on('error', () => socket.destroy());
      const [address = '', port] = (request.url ?? '').split(':');
      const accept = route(address, Number(port));
      if (!accept) return void socket.end('HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\n');
      socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
      if (head.length > 0) socket.unshift(head);
      accept(socket);
    });
  }
}
