import { X509Certificate } from 'node:crypto';
import { DAY } from '../core/duration.ts';
import { tryJson } from '../core/json.ts';
import type { Access } from './kubeconfig.ts';

/** Something that a roll depends on, and when it stops working. */
export interface Expiry {
  what: string;
  at: number;
  remedy: string;
}

/** How long before its end a credential is warned of. */
export const EXPIRY_NOTICE = 30 * DAY;

export function describeExpiry({ what, at }: Expiry, now: number): string {
  if (at === 0) return `${what} has expired or was deleted`;
  return `${what} ${at <= now ? 'expired' : 'expires'} at ${new Date(at).toISOString().replace('.000', '')}`;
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
    { what: `The token ${of}`, at: jwtExpiry(headers.Authorization?.toString() ?? ''), remedy },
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
