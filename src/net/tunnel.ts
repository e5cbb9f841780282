import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { Agent, buildConnector, type Dispatcher } from 'undici';
import { SECOND } from '../core/duration.ts';

/** A stream that, like a socket, can be told not to keep the process alive. */
export type Tunnel = Duplex & Record<'ref' | 'unref', () => unknown>;
export type Dial = () => Promise<Tunnel>;

/** Requests that follow each other share a tunnel. It is not kept for long, since its far end can die unheard. */
export function tunnelAgent(dial: Dial, tls: buildConnector.BuildOptions): Dispatcher {
  const secure = buildConnector(tls);
  return new Agent({
    keepAliveTimeout: SECOND,
    keepAliveMaxTimeout: SECOND,
    connect(target, connected) {
      const carry = (tunnel: Tunnel) => {
        if (target.protocol !== 'https:') return connected(null, tunnel as Socket);
        // TLS passes these two on only to a real socket.
        const { ref, unref } = tunnel;
        secure({ ...target, httpSocket: tunnel as Socket }, (error, socket) =>
          error ? connected(error, null) : connected(null, Object.assign(socket, { ref, unref })),
        );
      };
      dial().then(carry, (error: Error) => connected(error, null));
    },
  });
}
