import type { Code } from '../core/codes.ts';
import { KuberollError } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import { isTransientStatus } from '../net/contact.ts';

interface Status {
  message?: string;
  details?: { causes?: { message?: string }[] };
}

const CODES: Record<number, Code> = {
  401: 'kube-unauthenticated',
  403: 'kube-forbidden',
  404: 'not-found',
  409: 'conflict',
  410: 'expired',
  429: 'too-many-requests',
};

/** An answer of the API server that is not a success. */
export class StatusError extends KuberollError {
  /** The server's own explanation. */
  reason = '';
}

export function statusError(what: string, context: string, status: number, body: string): KuberollError {
  const { message = 'no explanation', details } = (tryJson(body) ?? {}) as Status;
  const causes = details?.causes?.map((cause) => cause.message) ?? [];
  const text = [message, ...causes].join(' ').replace(/\.$/, '');
  const remedies: Record<number, string> = {
    401: `Renew the credentials of kubeconfig context "${context}", then run the same command again.`,
    403: `Give the user of kubeconfig context "${context}" this permission, or choose another with --context.`,
  };
  const error = new StatusError(
    CODES[status] ?? 'kube-rejected',
    `Kubernetes refused ${what}: ${text} (${status}).`,
    {
      remedy: remedies[status],
      // Two PodDisruptionBudgets on one pod give a 500 that no retry can fix.
      transient: isTransientStatus(status) && !/more than one PodDisruptionBudget/.test(message),
    },
  );
  return Object.assign(error, { reason: `${text} (${status})` });
}
