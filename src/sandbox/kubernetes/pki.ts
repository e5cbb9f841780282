import 'reflect-metadata';
import { createPrivateKey, KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import { DAY, MINUTE } from '../../core/duration.ts';

/** Both in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface Subject {
  commonName: string;
  organization?: string;
  /** Host names and addresses to serve. */
  names?: string[];
  validMs?: number;
}

// Elliptic keys take a millisecond to make, RSA keys hundreds.
const ELLIPTIC = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const RSA = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
const CURVES: Record<string, string> = { prime256v1: 'P-256', secp384r1: 'P-384', secp521r1: 'P-521' };

const newKeys = () => webcrypto.subtle.generateKey(ELLIPTIC, true, ['sign', 'verify']);

function validity(validMs: number) {
  return {
    serialNumber: `01${randomBytes(8).toString('hex')}`,
    notBefore: new Date(Date.now() + Math.min(validMs, 0) - 5 * MINUTE),
    notAfter: new Date(Date.now() + validMs),
  };
}

function asPem(cert: x509.X509Certificate, key: webcrypto.CryptoKey): KeyPair {
  return {
    cert: `${cert.toString('pem')}\n`,
    key: KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

async function signerOf(authority: KeyPair) {
  const key = createPrivateKey(authority.key);
  const namedCurve = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''];
  const signingAlgorithm = namedCurve ? { ...ELLIPTIC, namedCurve } : RSA;
  const der = key.export({ type: 'pkcs8', format: 'der' });
  const signingKey = await webcrypto.subtle.importKey('pkcs8', der, signingAlgorithm, false, ['sign']);
  return { issuer: new x509.X509Certificate(authority.cert).subjectName, signingAlgorithm, signingKey };
}

export async function createAuthority(name: string): Promise<KeyPair> {
  const keys = await newKeys();
  const cert = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity(3650 * DAY),
    name: [{ CN: [name] }],
    keys,
    signingAlgorithm: ELLIPTIC,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
    ],
  });
  return asPem(cert, keys.privateKey);
}

/** A certificate good for both ends of a connection, as etcd's gateway needs its own to be. */
export async function issue(authority: KeyPair, subject: Subject): Promise<KeyPair> {
  const { commonName, organization, names = [], validMs = 365 * DAY } = subject;
  const keys = await newKeys();
  const alternatives = names.map((value) => ({
    type: isIP(value) ? ('ip' as const) : ('dns' as const),
    value,
  }));
  const cert = await x509.X509CertificateGenerator.create({
    ...validity(validMs),
    ...(await signerOf(authority)),
    subject: [...(organization ? [{ O: [organization] }] : []), { CN: [commonName] }] as x509.JsonName,
    publicKey: keys.publicKey,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([
        x509.ExtendedKeyUsage.serverAuth,
        x509.ExtendedKeyUsage.clientAuth,
      ]),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternatives)] : []),
    ],
  });
  return asPem(cert, keys.privateKey);
}
