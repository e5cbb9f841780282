import { STATUS_CODES } from 'node:http';
import { SECOND } from '../../core/duration.ts';
import { messageOf } from '../../core/errors.ts';
import { unlessEmpty } from '../google/api.ts';
import { ApiError, invalid } from '../google/errors.ts';
import { OPERATOR } from '../google/project.ts';
import type { Change, Collection, Compute, Request } from './state.ts';
import type { Kind, Operation } from './types.ts';

const LEAST_MS = 10;
const LONGEST_WAIT_MS = 120 * SECOND;
const UUID = /^(?!0{8}(-0{4}){3}-0{12})[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

interface Target {
  kind: Kind;
  link: string;
}

/** Starts a change and answers with its operation. A repeated `requestId` gets the first one, even if it failed. */
export function operate(request: Request, operationType: string, target: Target, change: () => Change) {
  const { compute, scope, query } = request;
  const { store, operations } = compute;
  const requestId = query.get('requestId') ?? undefined;
  if (requestId !== undefined && !UUID.test(requestId))
    throw invalid('requestId', requestId, 'Must be a non-zero UUID.');
  const key = `${requestId} ${operationType} ${target.link}`;
  const earlier = operations.byRequestId.get(key);
  if (earlier) return earlier;

  const idOfTarget = () => store.get(target.kind, target.link)?.id;
  // A deletion's target is there only before the change, and an insertion's only after it.
  const formerId = idOfTarget();
  const work = change();
  const operation = store.add('operations', scope, {
    name: `operation-${compute.timers.now()}-${store.newId().slice(-8)}`,
    status: 'RUNNING',
    operationType,
    targetLink: target.link,
    targetId: formerId ?? idOfTarget(),
    clientOperationId: requestId,
    user: request.guest?.email ?? OPERATOR,
    progress: 0,
    insertTime: store.timestamp(),
    startTime: store.timestamp(),
  });
  if (requestId) operations.byRequestId.set(key, operation);
  operations.running.set(operation.selfLink, finish(request, operation, work));
  return { ...operation };
}

async function finish({ compute, warnings }: Request, operation: Operation, work: Change): Promise<void> {
  const [outcome] = await Promise.allSettled([work, compute.timers.sleep(LEAST_MS)]);
  if (outcome.status === 'rejected') {
    const { status, code, message } = asApiError(compute, outcome.reason);
    operation.error = { errors: [{ code, message }] };
    operation.httpErrorStatusCode = status;
    operation.httpErrorMessage = STATUS_CODES[status]?.toUpperCase();
  }
  Object.assign(operation, {
    status: 'DONE',
    progress: 100,
    endTime: compute.store.timestamp(),
    warnings: unlessEmpty(warnings),
  });
  compute.operations.running.delete(operation.selfLink);
}

export function asApiError(compute: Compute, error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  compute.onCrash(error);
  return new ApiError(500, 'internalError', `The sandbox failed: ${messageOf(error)}`);
}

async function wait({ compute }: Request, operation: Operation): Promise<object> {
  // A wait may come back early with nothing done, so the first one does.
  if (compute.operations.waits++ === 0) {
    const { endTime, error, httpErrorStatusCode, httpErrorMessage, warnings, ...unfinished } = operation;
    return { ...unfinished, status: 'RUNNING', progress: 0 };
  }
  await Promise.race([
    compute.operations.running.get(operation.selfLink),
    compute.timers.sleep(LONGEST_WAIT_MS),
  ]);
  return operation;
}

export const operations: Collection<Operation> = { reads: { Wait: wait } };
