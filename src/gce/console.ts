import { redact } from '../core/secrets.ts';
import type { ComputeReader } from './compute.ts';
import { nameOf } from './paths.ts';
import type { Instance } from './types.ts';

const TAIL_LINES = 20;
const TAIL_BYTES = 16_384;
// oxlint-disable-next-line no-control-regex -- a console's escapes must not reach the user's terminal
const CONTROLS = /\u001B\[[\d;?]*[A-Za-z]|[\u0000-\u0008\u000B-\u001F\u007F]/g;

/** The last lines of a VM's serial console, without the secrets that a traced script prints. */
async function consoleTail(compute: ComputeReader, vm: string): Promise<string> {
  const [{ contents = '' }, { metadata }] = await Promise.all([
    compute.read<{ contents?: string }>(vm, 'getSerialPortOutput', {
      params: { port: 1, start: -TAIL_BYTES },
    }),
    compute.get<Instance>(vm),
  ]);
  const tail = contents.replace(CONTROLS, '').trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
  return redact(tail, metadata?.items?.map((item) => item.value ?? '') ?? []);
}

/** The end of the console, to go under a message. Empty if it has nothing to show, or cannot be read. */
export async function quoteConsole(compute: ComputeReader, vm: string): Promise<string> {
  const tail = await consoleTail(compute, vm).catch(() => '');
  return tail && `\nThe serial console of ${nameOf(vm)} ends:\n${tail.replace(/^/gm, '  | ')}`;
}
