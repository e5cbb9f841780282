import { SECOND } from '../core/duration.ts';
import { failure, hasCode, messageOf } from '../core/errors.ts';
import type { Tunnel } from '../net/tunnel.ts';
import type { Framing } from '../net/websocket.ts';
import type { Connection } from './connection.ts';

const DATA_CHANNEL = 0;
const PORT_BYTES = 2;
// The API server takes 30 seconds to give up on a VM that is gone.
const HANDSHAKE_MS = 8 * SECOND;

/** A connection to a port of a pod in kube-system, through the API server. */
export async function forwardPort(connection: Connection, pod: string, port: number): Promise<Tunnel> {
  const link = connection.link();
  const { access, http } = await link.catch((error: unknown) => {
    throw hasCode(error, 'no-kubeconfig') ? failure('unreachable', messageOf(error)) : error;
  });
  const url = `${access.server}/api/v1/namespaces/kube-system/pods/${pod}/portforward?ports=${port}`;
  const answer = await http.webSocket(url, { headers: access.headers, timeoutMs: HANDSHAKE_MS }, channels());
  if (typeof answer !== 'number') return answer;
  if (answer === 401) connection.expire(link);
  const hint = answer === 403 ? ': this user may not use pods/portforward in kube-system' : '';
  throw failure('unreachable', `Kubernetes answered ${answer}${hint}.`);
}

/** Each message starts with its channel, data or error, and each channel starts with the port. */
function channels(): Framing {
  const begun = new Set<number | undefined>();
  return {
    protocol: 'v4.channel.k8s.io',
    wrap: (chunk) => Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]),
    unwrap(message) {
      const channel = message[0];
      const data = message.subarray(begun.has(channel) ? 1 : 1 + PORT_BYTES);
      begun.add(channel);
      return channel === DATA_CHANNEL || data.length === 0 ? data : new Error(data.toString());
    },
  };
}
