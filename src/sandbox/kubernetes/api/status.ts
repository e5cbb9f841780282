import { STATUS_CODES } from 'node:http';
import type { Reply } from '../../http.ts';
import type { Resource } from './resources.ts';

const REASONS: Record<number, string> = {
  410: 'Expired',
  422: 'Invalid',
  500: 'InternalError',
  504: 'Timeout',
};

interface Details {
  causes?: { reason: string; message: string }[];
  retryAfterSeconds?: number;
  name?: string;
  kind?: string;
}

/** Thrown by a handler to answer with a `Status`. */
export class Failure extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly reason = REASONS[code] ?? STATUS_CODES[code]?.replaceAll(' ', ''),
    readonly details?: Details,
  ) {
    super(message);
  }

  get reply(): Reply {
    const { code, message, details } = this;
    const reason = this.reason || undefined;
    const wait = details?.retryAfterSeconds;
    return {
      status: code,
      headers: wait ? { 'retry-after': String(wait) } : undefined,
      body: {
        kind: 'Status',
        apiVersion: 'v1',
        metadata: {},
        status: 'Failure',
        message,
        reason,
        details,
        code,
      },
    };
  }
}

export const noSuchPath = (): Failure => new Failure(404, 'the server could not find the requested resource');

export function notFound(kind: string, name: string): Failure {
  return new Failure(404, `${kind} "${name}" not found`, undefined, { name, kind });
}

export function conflict(kind: string, name: string, why: string): Failure {
  return new Failure(409, `Operation cannot be fulfilled on ${kind} "${name}": ${why}`, undefined, {
    name,
    kind,
  });
}

export function invalid({ kind }: Resource, name: string, why: string): Failure {
  return new Failure(422, `${kind} "${name}" is invalid: ${why}`, undefined, { name, kind });
}
