import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { Connection } from '../../src/kube/connection.ts';
import { forwardPort } from '../../src/kube/port-forward.ts';

const cleanups = [];
afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));

async function listen(event, listener) {
  const server = createServer().on(event, listener).listen(0, '127.0.0.1');
  server.on('connection', (socket) => cleanups.push(() => socket.destroy()));
  cleanups.push(() => server.close());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

async function forward(onUpgrade, more = {}) {
  const access = {
    server: await listen('upgrade', onUpgrade),
    headers: { Authorization: 'Bearer t' },
    ...more,
  };
  return forwardPort(new Connection({}, async () => access), 'etcd', 2379);
}

/** An API server that opens both channels with the port, as a real one does. */
const serving = (talk) => (request, socket, head) =>
  new WebSocketServer({ noServer: true }).handleUpgrade(request, socket, head, (peer) => {
    for (const channel of [0, 1]) peer.send(Buffer.of(channel, 0x4b, 0x09));
    talk(peer, request);
  });

const echo = serving((peer, { headers }) =>
  peer.on('message', (message) => {
    peer.send(Buffer.concat([message, Buffer.from(` ${headers.authorization} ${peer.protocol}`)]));
    peer.close();
  }),
);

test('bytes go both ways, under the credentials of the kubeconfig', async () => {
  const tunnel = await forward(echo);
  tunnel.write('hello');
  expect(String(await buffer(tunnel))).toBe('hello Bearer t v4.channel.k8s.io');
});

test("it goes through the kubeconfig's proxy", async () => {
  const targets = [];
  const proxyUrl = await listen('connect', ({ url }, socket) => {
    targets.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(Number(url.split(':')[1]), '127.0.0.1')).pipe(socket);
  });
  const tunnel = await forward(echo, { proxyUrl });
  tunnel.write('hello');
  expect([String(await buffer(tunnel)), targets.length]).toEqual([expect.stringMatching(/^hello/), 1]);
});

test('a ping is answered', async () => {
  const pinging = serving((peer) => {
    peer.on('pong', (data) => peer.send(Buffer.concat([Buffer.of(0), data]), () => peer.close()));
    peer.ping('still there?');
  });
  expect(String(await buffer(await forward(pinging)))).toBe('still there?');
});

test('a large reply arrives whole, though its reader is slower than the connection', async () => {
  const flood = serving((peer) => {
    for (let i = 0; i < 256; i++) peer.send(Buffer.alloc(32_769, i).fill(0, 0, 1));
    peer.close();
  });
  let bytes = 0;
  let mostBuffered = 0;
  const tunnel = await forward(flood);
  tunnel.on('data', (chunk) => {
    bytes += chunk.length;
    mostBuffered = Math.max(mostBuffered, tunnel.readableLength);
    setImmediate(() => tunnel.resume());
    tunnel.pause();
  });
  await once(tunnel, 'end');
  expect(bytes).toBe(256 * 32_768);
  expect(mostBuffered).toBeLessThan(bytes / 8);
});

test('a message on the error channel fails the stream', async () => {
  const tunnel = await forward(serving((peer) => peer.send(Buffer.from('\x01connection refused'))));
  await expect(buffer(tunnel)).rejects.toThrow('connection refused');
});

test.each([
  ['403 Forbidden\r\nContent-Length: 0', /answered 403: this user may not use pods\/portforward/],
  [
    '101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: x',
    /handshake is not valid/,
  ],
])('the reply %j is reported', async (reply, message) => {
  await expect(forward((_, socket) => socket.write(`HTTP/1.1 ${reply}\r\n\r\n`))).rejects.toMatchObject({
    code: 'unreachable',
    message: expect.stringMatching(message),
  });
});
