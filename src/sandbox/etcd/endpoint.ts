import { createServer, type Server, type ServerOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import type { Api } from '../http.ts';
import type { Traffic } from '../traffic.ts';

/** An HTTPS server on a simulated VM. It has no port of its own: it is handed its connections. */
export class Endpoint {
  readonly server: Server;
  private readonly open = new Set<Duplex>();

  constructor(traffic: Traffic, api: Api, tls: ServerOptions) {
    this.server = createServer({ ...tls, requestCert: true, keepAliveTimeout: 0 }, traffic.listener(api));
  }

  accept(socket: Duplex): void {
    this.open.add(socket);
    socket.once('close', () => this.open.delete(socket));
    this.server.emit('connection', socket);
  }

  hangUp(): void {
    for (const socket of this.open) socket.destroy();
  }
}
