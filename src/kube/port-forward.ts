import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { Duplex, type Writable } from 'node:stream';
import * as ws from 'ws';
import { SECOND } from '../core/duration.ts';
import { hasCode, KuberollError, messageOf } from '../core/errors.ts';
import type { Tunnel } from '../net/tunnel.ts';
import type { Connection } from './connection.ts';

// The handshake goes the way of every other request, proxy and all, so only the library's framing is used.
const { Receiver, Sender } = ws as unknown as {
  Receiver: new () => Writable;
  Sender: new (socket: Duplex) => {
    send(data: Buffer, options: object, sent: (error?: Error) => void): void;
  };
};

const DATA_CHANNEL = 0;
const PORT_BYTES = 2;
// The API server takes 30 seconds to give up on a VM that is gone.
const HANDSHAKE_MS = 8 * SECOND;

/** A connection to a port of a pod in kube-system, through the API server. */
export async function forwardPort(connection: Connection, pod: string, port: number): Promise<Tunnel> {
  const link = connection.link();
  const { access, http } = await link.catch((error: unknown) => {
    throw hasCode(error, 'no-kubeconfig') ? new KuberollError('unreachable', messageOf(error)) : error;
  });
  const headers = {
    ...access.headers,
    'Sec-WebSocket-Version': '13',
    'Sec-WebSocket-Key': randomBytes(16).toString('base64'),
    'Sec-WebSocket-Protocol': 'v4.channel.k8s.io',
  };
  const url = `${access.server}/api/v1/namespaces/kube-system/pods/${pod}/portforward?ports=${port}`;
  const answer = await http.upgrade(url, headers, HANDSHAKE_MS);
  if (typeof answer !== 'number') return streamOver(answer);
  if (answer === 401) connection.expire(link);
  const hint = answer === 403 ? ': this user may not use pods/portforward in kube-system' : '';
  throw new KuberollError('unreachable', `Kubernetes answered ${answer}${hint}.`);
}

/** Each message starts with its channel, data or error, and each channel starts with the port. */
function streamOver(socket: Socket): Tunnel {
  const sender = new Sender(socket);
  const stream = new Duplex({
    read: () => void socket.resume(),
    write(chunk: Buffer, _encoding, done) {
      const message = Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]);
      sender.send(message, { binary: true, fin: true, mask: true }, done);
    },
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });

  const begun = new Set<number | undefined>();
  const receiver = new Receiver().on('message', (message: Buffer) => {
    const channel = message[0];
    const data = message.subarray(begun.has(channel) ? 1 : 1 + PORT_BYTES);
    begun.add(channel);
    if (data.length === 0) return;
    if (channel !== DATA_CHANNEL) stream.destroy(new Error(data.toString()));
    else if (!stream.push(data)) socket.pause();
  });
  receiver.on('conclude', () => stream.push(null)).on('error', (error) => stream.destroy(error));
  socket.on('data', (chunk: Buffer) => receiver.write(chunk));
  socket.on('close', () => stream.push(null)).on('error', (error) => stream.destroy(error));
  return Object.assign(stream, { ref: () => socket.ref(), unref: () => socket.unref() });
}
