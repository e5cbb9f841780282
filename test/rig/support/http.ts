import { request } from 'node:http';
import type { Socket } from 'node:net';
import { connect } from 'node:tls';

/** A GET over a socket that is connected already. With `tls`, as a health checker does it: trusting anyone. */
export function get(socket: Socket, path: string, { tls = false, timeoutMs = 5000 } = {}) {
  return new Promise<{ status: number; body: string }>((resolve, reject) => {
    const createConnection = () => (tls ? connect({ socket, rejectUnauthorized: false }) : socket);
    const signal = AbortSignal.timeout(timeoutMs);
    request({ path, createConnection, signal }, (response) => {
      let body = '';
      response.on('data', (chunk) => (body += chunk)).on('error', reject);
      response.on('end', () => resolve({ status: response.statusCode!, body }));
    })
      .on('error', reject)
      .end();
  }).finally(() => socket.destroy());
}
