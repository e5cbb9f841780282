import { createPublicKey, generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';
import { ABSENT, type Store, type StoreReader } from '../state/store.ts';
import { type KeyPair, selfSign } from './certificates.ts';

/** By their files under `pki/`, with the names that kubeadm gives them. */
const AUTHORITIES = { ca: 'kubernetes', 'front-proxy-ca': 'front-proxy-ca', 'etcd/ca': 'etcd-ca' };

export async function readAuthority(
  store: StoreReader,
  name: keyof typeof AUTHORITIES,
): Promise<KeyPair | undefined> {
  const [cert, key] = await Promise.all([store.read(`pki/${name}.crt`), store.read(`pki/${name}.key`)]);
  return cert && key && { cert: cert.data.toString(), key: key.data.toString() };
}

/** Makes whatever is missing, and never replaces a file. */
export async function ensureAuthorities(store: Store, now: number): Promise<void> {
  const authorities = Object.entries(AUTHORITIES).map(([name, commonName]) =>
    ensurePair(store, `pki/${name}.key`, `pki/${name}.crt`, (key) => selfSign(key, commonName, now)),
  );
  await Promise.all([...authorities, ensurePair(store, 'pki/sa.key', 'pki/sa.pub', publicKeyOf)]);
}

/** The key goes first and the other file follows from it, so a run can end between the two. */
async function ensurePair(
  store: Store,
  keyFile: string,
  publicFile: string,
  derive: (key: string) => string | Promise<string>,
): Promise<void> {
  const key = await ensureFile(store, keyFile, newKey);
  await ensureFile(store, publicFile, () => derive(key));
}

async function ensureFile(store: Store, name: string, make: () => string | Promise<string>): Promise<string> {
  const stored = await store.read(name);
  if (stored) return stored.data.toString();
  const text = await make();
  await store.write(name, text, ABSENT);
  return text;
}

async function newKey(): Promise<string> {
  const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
  return privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
}

function publicKeyOf(key: string): string {
  return createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString();
}
