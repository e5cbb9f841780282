import 'reflect-metadata';
import { createPrivateKey, createPublicKey, KeyObject, randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { DAY, HOUR } from '../core/duration.ts';

/** Both in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface Client {
  commonName: string;
  organization?: string;
  validMs: number;
}

const RSA = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
const ELLIPTIC = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const CURVES: Record<string, string> = { prime256v1: 'P-256', secp384r1: 'P-384', secp521r1: 'P-521' };

const { digitalSignature, keyCertSign, keyEncipherment } = x509.KeyUsageFlags;

/** Ten years, like kubeadm's own authorities. */
export async function selfSign(key: string, commonName: string, now: number): Promise<string> {
  const spki = createPublicKey(key).export({ type: 'spki', format: 'der' });
  const publicKey = new x509.PublicKey(spki);
  const name = [{ CN: [commonName] }];
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(now, 3650 * DAY),
    ...(await signer(key)),
    subject: name,
    issuer: name,
    publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature | keyEncipherment | keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(publicKey),
    ],
  });
  return `${certificate.toString('pem')}\n`;
}

export async function issueClientCertificate(
  authority: KeyPair,
  { commonName, organization, validMs }: Client,
  now: number,
): Promise<KeyPair> {
  const keys = await webcrypto.subtle.generateKey(ELLIPTIC, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(now, validMs),
    ...(await signer(authority.key)),
    // As objects, so that a comma in a name stays part of it.
    subject: new x509.Name([
      ...(organization ? [{ O: [{ utf8String: organization }] }] : []),
      { CN: [{ utf8String: commonName }] },
    ] as x509.JsonNameParams),
    issuer: new x509.X509Certificate(authority.cert).subjectName,
    publicKey: keys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
    ],
  });
  return {
    cert: `${certificate.toString('pem')}\n`,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

function validity(now: number, validMs: number) {
  return {
    // The first byte keeps the number positive.
    serialNumber: `01${randomBytes(15).toString('hex')}`,
    // This machine's clock may be ahead of the cluster's.
    notBefore: new Date(now - HOUR),
    notAfter: new Date(now + validMs),
  };
}

async function signer(pem: string) {
  const key = createPrivateKey(pem);
  const namedCurve = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''];
  const signingAlgorithm = namedCurve ? { ...ELLIPTIC, namedCurve } : RSA;
  const der = key.export({ type: 'pkcs8', format: 'der' });
  const signingKey = await webcrypto.subtle.importKey('pkcs8', der, signingAlgorithm, false, ['sign']);
  return { signingAlgorithm, signingKey };
}
