import { STATUS_CODES, type IncomingMessage } from 'node:http';
import { Duplex } from 'node:stream';
import { WebSocketServer, type WebSocket } from 'ws';
import type { Acceptor } from '../../network.ts';
import type { Traffic } from '../../traffic.ts';
import type { Backend } from './api.ts';
import { Failure, noSuchPath, notFound } from './status.ts';

const PATH = /^\/api\/v1\/namespaces\/([^/]+)\/pods\/([^/]+)\/portforward$/;
const PROTOCOL = 'v4.channel.k8s.io';
const [DATA, ERRORS] = [0, 1];

/** What answers at a port of a VM. */
type Dial = (vm: string, port: number) => Acceptor | undefined;

const sockets = new WebSocketServer({
  noServer: true,
  clientTracking: false,
  handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
});

function destinationOf({ world, access }: Backend, request: IncomingMessage) {
  const url = new URL(`https://sandbox${request.url}`);
  const [, namespace, name] = PATH.exec(url.pathname) ?? [];
  const port = Number(url.searchParams.get('ports'));
  if (!name) throw noSuchPath();
  access.demand(access.identify(request), 'create', 'pods/portforward');
  const pod = world.store.pods.get(name, namespace);
  if (!pod) throw notFound('pods', name);
  if (!(Number.isInteger(port) && port > 0 && port < 65_536)) throw new Failure(400, 'one port is required');
  // A real server takes half a minute to say this.
  const kubelet = world.kubelets.get(pod.spec.nodeName ?? '');
  if (!kubelet) throw new Failure(500, 'error dialing backend: i/o timeout');
  if (kubelet.machine.forwardsPorts === false) throw new Failure(400, 'Debug endpoints are disabled.');
  return { vm: kubelet.machine.name, port };
}

/** Each message starts with its channel's number, and each channel with the port's. */
function tunnel(socket: WebSocket, port: number, accept: Acceptor | undefined): void {
  const send = (channel: number, bytes: Buffer, sent?: () => void) =>
    socket.send(Buffer.concat([Buffer.of(channel), bytes]), () => sent?.());
  for (const channel of [DATA, ERRORS]) send(channel, Buffer.of(port % 256, port >> 8));
  socket.on('error', () => socket.terminate());
  if (!accept)
    return send(ERRORS, Buffer.from(`error forwarding port ${port}: connection refused`), () =>
      socket.close(),
    );

  const stream = new Duplex({ read() {}, write: (bytes: Buffer, _, done) => send(DATA, bytes, done) });
  stream.on('finish', () => socket.close()).on('close', () => socket.close());
  socket.on('message', (message: Buffer) => message[0] === DATA && stream.push(message.subarray(1)));
  socket.on('close', () => stream.destroy());
  accept(stream);
}

function refuse(socket: Duplex, { code, reply }: Failure): void {
  const body = JSON.stringify(reply.body);
  const head = [
    `HTTP/1.1 ${code} ${STATUS_CODES[code]}`,
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  socket.end(`${head.join('\r\n')}\r\nConnection: close\r\n\r\n${body}`);
}

/** A listener for a server's `upgrade` event. Only pods on the host's network have anything to forward to. */
export function portForwarder(
  backend: Backend,
  traffic: Traffic,
  dial: Dial,
  hasEtcd: () => boolean,
  mayCallKubelets = () => true,
) {
  return (request: IncomingMessage, socket: Duplex, head: Buffer): void => {
    socket.on('error', () => socket.destroy());
    try {
      if (!hasEtcd()) throw new Failure(500, 'etcdserver: request timed out', '');
      const { vm, port } = destinationOf(backend, request);
      if (!mayCallKubelets()) throw new Failure(403, 'Forbidden (user=kube-apiserver-kubelet-client)');
      if (!traffic.admit('kubernetes', request, 101)) return void socket.destroy();
      sockets.handleUpgrade(request, socket, head, (upgraded) => tunnel(upgraded, port, dial(vm, port)));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (traffic.admit('kubernetes', request, error.code)) refuse(socket, error);
      else socket.destroy();
    }
  };
}
