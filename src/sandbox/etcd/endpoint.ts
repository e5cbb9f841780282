import { createServer, type Server } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import type { Api } from '../http.ts';
import type { Traffic } from '../traffic.ts';

/** A server on a simulated VM. It has no port of its own: it is handed its connections. */
export class Endpoint {
  readonly server: Server;
  private readonly open = new Set<Duplex>();

  constructor(traffic: Traffic, api: Api, tls?: ServerOptions) {
    this.server = tls ? createTlsServer({ ...tls, requestCert: true }) : createServer();
    this.server.on('request', traffic.listener(api)).keepAliveTimeout = 0;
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
