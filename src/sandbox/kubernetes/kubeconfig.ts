import type { KeyPair } from './pki.ts';

const base64 = (text: string) => Buffer.from(text).toString('base64');

/** `credentials` is a bearer token or a client certificate. */
export function kubeconfigOf(name: string, server: string, ca: string, credentials: string | KeyPair) {
  const user =
    typeof credentials === 'string'
      ? { token: credentials }
      : { 'client-certificate-data': base64(credentials.cert), 'client-key-data': base64(credentials.key) };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
}
