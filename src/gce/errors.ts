import type { Code } from '../core/codes.ts';
import { KuberollError } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import { redact } from '../core/secrets.ts';
import { isTransientStatus } from '../net/contact.ts';
import { remedyForConstraint } from './constraints.ts';
import type { Metadata, OperationError } from './types.ts';

/** What was attempted, for the message. */
export interface Attempt {
  /** Completes "Could not …". */
  what: string;
  /** Metadata in the request, which the server may quote. */
  metadata?: Metadata;
}

interface Kind {
  code: Code;
  transient?: boolean;
  remedy?: string;
}

export const LOG_IN = 'Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.';

// HTTP replies give a `reason` and operations a `code`, for the same faults. A 403 alone says little.
const BY_REASON: [RegExp, Kind][] = [
  [/rate_?limit/i, { code: 'rate-limited', transient: true }],
  // A limit on one resource, such as the snapshots of a disk, which lasts longer than our retries.
  [
    /operation_?rate_?exceeded/i,
    { code: 'rate-limited', remedy: 'Wait ten minutes, and run the same command again.' },
  ],
  [/not_?ready/i, { code: 'busy', transient: true }],
  [
    /^quota_?exceeded/i,
    { code: 'quota', remedy: 'Free some of this quota, or ask for more under IAM & Admin > Quotas.' },
  ],
  [
    /RESOURCE_POOL_EXHAUSTED/,
    {
      code: 'stockout',
      remedy: 'The zone has run out of such machines. Try again later, or with another machine type.',
    },
  ],
  [/already_?exists/i, { code: 'already-exists' }],
  [/in_?use/i, { code: 'in-use' }],
];

const BY_STATUS: Record<number, Kind> = {
  401: { code: 'unauthenticated', remedy: LOG_IN },
  403: {
    code: 'forbidden',
    remedy: 'Ask an owner of the project for this permission, or check which account is logged in.',
  },
  404: { code: 'not-found' },
  409: { code: 'already-exists' },
  412: { code: 'precondition-failed' },
  413: {
    code: 'too-large',
    remedy: 'Set --limit to the size that the API takes, so that scripts are fitted to it.',
  },
  429: { code: 'rate-limited', transient: true },
};

/** Faults in how the project is set up, which only the message tells apart. */
function setUpFault(message: string): Kind | undefined {
  if (message.includes('serviceusage.services.use')) {
    const remedy =
      'To be your quota project, a project must grant you roles/serviceusage.serviceUsageConsumer.';
    return { code: 'no-quota-project', remedy };
  }
  if (/quota project/i.test(message)) {
    return {
      code: 'no-quota-project',
      remedy: 'Run `gcloud auth application-default set-quota-project PROJECT`.',
    };
  }
  if (/has not been used in project|it is disabled/.test(message)) {
    const api = /(?:api\/|\b)((?!www)[a-z]+\.googleapis\.com)/.exec(message)?.[1] ?? 'API';
    return { code: 'api-disabled', remedy: `Run \`gcloud services enable ${api}\`, and wait a minute.` };
  }
  const constraint = /constraints\/(\w+(?:\.\w+)+)/.exec(message)?.[1];
  if (constraint) return { code: 'policy', remedy: remedyForConstraint(constraint) };
  const agent = /acting as '(\d+@cloudservices\.gserviceaccount\.com)/.exec(message)?.[1];
  if (agent) {
    const role = message.includes("'compute.subnetworks.")
      ? "roles/compute.networkUser in the subnet's project"
      : 'a role with this permission';
    return { code: 'forbidden', remedy: `Managed groups create VMs as ${agent}. Grant it ${role}.` };
  }
  if (message.includes('Cloud KMS error')) {
    const account = 'service-PROJECT_NUMBER@compute-system.iam.gserviceaccount.com';
    const remedy = `Check that the key is enabled, and grant ${account} roles/cloudkms.cryptoKeyEncrypterDecrypter on it.`;
    return { code: 'disk-key', remedy };
  }
  return undefined;
}

function failure(
  { what, metadata }: Attempt,
  status: number,
  reason: string,
  message: string,
): KuberollError {
  const other: Kind = isTransientStatus(status)
    ? { code: 'unavailable', transient: true }
    : { code: 'rejected' };
  const { code, ...details } =
    setUpFault(message) ??
    BY_REASON.find(([pattern]) => pattern.test(reason))?.[1] ??
    BY_STATUS[status] ??
    other;
  const label = [status || '', reason].filter(Boolean).join(' ');
  return new KuberollError(
    code,
    `Could not ${what}: ${withoutValues(message, metadata)} (${label}).`,
    details,
  );
}

/** The API names a metadata item by its index and quotes its value. We do the opposite. */
function withoutValues(message: string, { items = [] }: Metadata = {}): string {
  const named = message
    .replace(/(metadata\.items\[\d+\]\.value'): '[\s\S]*'/, '$1')
    .replace(
      /'[\w.]*metadata\.items\[(\d+)\][\w.]*'/g,
      (field, index) => `metadata key ${items[Number(index)]?.key ?? field}`,
    );
  return redact(
    named,
    items.map((item) => item.value ?? ''),
  ).replace(/\.\s*$/, '');
}

export function replyError(attempt: Attempt, status: number, body: string): KuberollError {
  const reply = tryJson(body) as { error?: { message?: string; errors?: { reason?: string }[] } } | undefined;
  return failure(
    attempt,
    status,
    reply?.error?.errors?.[0]?.reason ?? '',
    reply?.error?.message ?? 'no explanation',
  );
}

/** The request was carried out, and failed. Sending it again under the same id only repeats the answer. */
export class FailedOperation extends KuberollError {}

export function operationError(attempt: Attempt, errors: OperationError[], status = 0): FailedOperation {
  const text = errors.map((error) => error.message).join(' ');
  const { code, message, remedy, transient } = failure(attempt, status, errors[0]?.code ?? '', text);
  return new FailedOperation(code, message, { remedy, transient });
}
