import type { Reply } from '../http.ts';

/** A refusal in the form that Google's JSON APIs share. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
    /** Its name inside a Compute operation, which differs from the HTTP `reason`. */
    readonly code = reason.replace(/[A-Z]/g, '_$&').toUpperCase(),
  ) {
    super(message);
  }
}

export const badRequest = (message: string, reason = 'invalid') => new ApiError(400, reason, message);

export function invalid(field: string, value: unknown, why: string): ApiError {
  const shown = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  const message = `Invalid value for field '${field}': '${shown}'. ${why}`;
  return new ApiError(400, 'invalid', message, 'INVALID_FIELD_VALUE');
}

export const required = (field: string) => badRequest(`Required field '${field}' not specified`, 'required');

export function notImplemented(what: string): ApiError {
  return new ApiError(400, 'notImplemented', `The sandbox does not emulate ${what}.`);
}

const BY_STATUS: Record<number, [reason: string, name: string]> = {
  400: ['invalid', 'INVALID_ARGUMENT'],
  401: ['authError', 'UNAUTHENTICATED'],
  403: ['forbidden', 'PERMISSION_DENIED'],
  404: ['notFound', 'NOT_FOUND'],
  409: ['alreadyExists', 'ALREADY_EXISTS'],
  412: ['conditionNotMet', 'FAILED_PRECONDITION'],
  429: ['rateLimitExceeded', 'RESOURCE_EXHAUSTED'],
  500: ['internalError', 'INTERNAL'],
  503: ['backendError', 'UNAVAILABLE'],
};

export function refuse(code: number, given: string | undefined, message: string): Reply {
  const [usual = 'backendError', name] = BY_STATUS[code] ?? [];
  const reason = given ?? usual;
  const domain = /LimitExceeded|quotaExceeded|accessNotConfigured/.test(reason) ? 'usageLimits' : 'global';
  const status = reason === 'aborted' ? 'ABORTED' : name;
  return { status: code, body: { error: { code, message, errors: [{ message, domain, reason }], status } } };
}
