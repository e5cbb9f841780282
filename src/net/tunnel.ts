import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { Agent, buildConnector, type Dispatcher } from 'undici';

export type Dial = () => Promise<Duplex>;

/** Sends each request over a stream of its own, since an idle tunnel would keep the process alive. */
export function tunnelAgent(dial: Dial, tls: buildConnector.BuildOptions): Dispatcher {
  const secure = buildConnector(tls);
  return new Agent({
    pipelining: 0,
    connect(target, connected) {
      const carry = (stream: Duplex) =>
        target.protocol === 'https:'
          ? secure({ ...target, httpSocket: stream as Socket }, connected)
          : connected(null, stream as Socket);
      dial().then(carry, (error: Error) => connected(error, null));
    },
  });
}

/** Unlike undici's own `upgrade`, this tells the status of a refusal. */
export function upgradeThrough(
  dispatcher: Dispatcher,
  { origin, pathname, search }: URL,
  headers: Record<string, string>,
  headersTimeout: number,
): Promise<Duplex | number> {
  const request = { origin, path: pathname + search, method: 'GET', upgrade: 'websocket' };
  return new Promise((resolve, reject) => {
    dispatcher.dispatch(
      { ...request, headers, headersTimeout },
      {
        onRequestStart: () => {},
        onRequestUpgrade: (_controller, _status, _headers, socket) => resolve(socket),
        onResponseStart(controller, status) {
          resolve(status);
          controller.abort(new Error('declined'));
        },
        onResponseError: (_controller, error) => reject(error),
      },
    );
  });
}
