import { X509Certificate } from 'node:crypto';
import { tryJson } from '../core/json.ts';
import type { Access } from './kubeconfig.ts';

/** Something that a roll depends on, and when it stops working. */
export interface Expiry {
  what: string;
  at: number;
  remedy: string;
}

export function accessExpiries({ context, tls, headers, renewable }: Access): Expiry[] {
  const of = `of kubeconfig context "${context}"`;
  const authority = {
    what: `The certificate authority ${of}`,
    at: lastValid(tls.ca),
    remedy: "Rotate the cluster's certificate authority first.",
  };
  const remedy = 'Get new credentials first.';
  if (renewable) return [authority];
  return [
    authority,
    { what: `The client certificate ${of}`, at: certificateExpiries(tls.cert)[0] ?? NaN, remedy },
    { what: `The token ${of}`, at: jwtExpiry(headers.Authorization ?? ''), remedy },
  ];
}

function certificateExpiries(pem: Access['tls']['ca']): number[] {
  return (
    String(pem ?? '').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []
  ).flatMap((block) => {
    try {
      return Date.parse(new X509Certificate(block).validTo);
    } catch {
      return [];
    }
  });
}

/** A bundle works while any of its certificates does. */
export const lastValid = (pem: Access['tls']['ca']) => Math.max(...certificateExpiries(pem));

function jwtExpiry(authorization: string): number {
  const claims = tryJson(Buffer.from(authorization.split('.')[1] ?? '', 'base64url').toString());
  return Number((claims as { exp?: number } | null | undefined)?.exp) * 1000;
}
