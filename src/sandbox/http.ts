import type { IncomingHttpHeaders, Server, ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';

/** One request to any of the sandbox's APIs. */
export interface Call {
  api: string;
  method: string;
  /** As sent, with the query. */
  path: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
  socket: Socket;
}

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  /** Text and bytes go as they are; anything else as JSON. */
  body?: unknown;
  /** For a long reply, such as a watch: gets the response once its head is sent, and must end it. */
  stream?: (response: ServerResponse) => void;
}

export interface Api {
  /** Its name in the request log. */
  name: string;
  handle(call: Call): Reply | Promise<Reply>;
  /** A failure in this API's own form, for injected faults. */
  refuse(status: number, reason: string | undefined, message: string): Reply;
  /** By default, every method but GET and HEAD. */
  mutates?(call: Call): boolean;
}

export function send(response: ServerResponse, { status, headers, body, stream }: Reply): void {
  if (stream) {
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).flushHeaders();
    return stream(response);
  }
  const isRaw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
  const content = isRaw ? (body ?? '') : JSON.stringify(body);
  response.writeHead(status, {
    'content-type': isRaw ? 'text/plain; charset=utf-8' : 'application/json; charset=UTF-8',
    'content-length': Buffer.byteLength(content),
    ...headers,
  });
  response.end(content);
}

export interface Listening {
  port: number;
  /** Also ends the connections that are open. */
  close(): Promise<void>;
}

/** Serves on a free loopback port. */
export async function listen(server: Server): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  // Closing an idle connection races with a client that reuses it, which would be a fault nobody asked for.
  server.keepAliveTimeout = 0;
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(0, '127.0.0.1', resolve));
  return {
    port: (server.address() as AddressInfo).port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        for (const socket of sockets) socket.destroy();
      }),
  };
}
