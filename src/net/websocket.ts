import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { type Dispatcher, WebSocket } from 'undici';
import type { Tunnel } from './tunnel.ts';

/** A subprotocol that carries a stream of bytes in messages. */
export interface Framing {
  protocol: string;
  wrap: (chunk: Buffer) => Buffer;
  /** The message's part of the stream, or the failure that it reports. */
  unwrap: (message: Buffer) => Buffer | Error;
}

export interface Handshake {
  headers: Record<string, string | string[]>;
  timeoutMs: number;
}

/** A stream over a WebSocket, or the status with which the server declined. */
export function openWebSocket(
  dispatcher: Dispatcher,
  url: string,
  { headers, timeoutMs }: Handshake,
  { protocol, wrap, unwrap }: Framing,
): Promise<Tunnel | number> {
  return new Promise((resolve, reject) => {
    // The standard WebSocket hides why a handshake failed, and cannot be paused. An interceptor sees both.
    let socket: Socket | undefined;
    const watched = dispatcher.compose(
      (dispatch) => (request, handler) =>
        dispatch(
          // It would also join a repeated header into one.
          { ...request, headers: { ...(request.headers as object), ...headers }, headersTimeout: timeoutMs },
          {
            onRequestStart: (controller, context) => handler.onRequestStart?.(controller, context),
            onRequestUpgrade(controller, status, replyHeaders, upgraded) {
              socket = upgraded as Socket;
              handler.onRequestUpgrade?.(controller, status, replyHeaders, upgraded);
            },
            onResponseStart(controller, status) {
              resolve(status);
              controller.abort(new Error('declined'));
            },
            onResponseError(controller, error) {
              reject(error);
              handler.onResponseError?.(controller, error);
            },
          },
        ),
    );
    const webSocket = new WebSocket(url, { protocols: [protocol], dispatcher: watched });
    const stream = new Duplex({
      read: () => void socket?.resume(),
      write(chunk: Buffer, _encoding, done) {
        webSocket.send(wrap(chunk));
        done();
      },
      destroy(error, done) {
        socket?.destroy();
        done(error);
      },
    });
    webSocket.binaryType = 'arraybuffer';
    webSocket.addEventListener('open', () => {
      resolve(Object.assign(stream, { ref: () => socket?.ref(), unref: () => socket?.unref() }));
    });
    webSocket.addEventListener('message', ({ data }) => {
      const part = unwrap(Buffer.from(data as ArrayBuffer));
      if (part instanceof Error) stream.destroy(part);
      else if (part.length > 0 && !stream.push(part)) socket?.pause();
    });
    webSocket.addEventListener('close', () => {
      reject(new Error('its WebSocket handshake is not valid'));
      stream.push(null);
    });
  });
}
