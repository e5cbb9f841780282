import { clauseOf, failure, KuberollError } from '../../core/errors.ts';

/** `invalid`: it is there, but would not serve, as with an image for another architecture. */
export type Fault = 'missing' | 'forbidden' | 'unreachable' | 'invalid';

export type Verdict = { status: 'present' } | { status: Fault; reason: string };

const FAULTS: string[] = ['missing', 'forbidden', 'unreachable', 'invalid'] satisfies Fault[];

/** `reason` completes "…, since". */
export const fault = (code: Fault, reason: string) => failure(code, reason);

export function faultOfStatus(host: string, status: number): KuberollError {
  const reason = `${host} answered ${status}`;
  if (status === 404 || status === 410) return fault('missing', reason);
  return fault(status === 401 || status === 403 ? 'forbidden' : 'unreachable', reason);
}

export async function verdictOf(probe: Promise<void>): Promise<Verdict> {
  try {
    await probe;
    return { status: 'present' };
  } catch (error) {
    if (!(error instanceof KuberollError)) throw error;
    const status = FAULTS.includes(error.code) ? (error.code as Fault) : 'unreachable';
    return { status, reason: clauseOf(error) };
  }
}
