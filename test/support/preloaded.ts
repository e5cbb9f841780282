// What environment.js loads once for all the suites of a worker.
export * as commands from './commands.ts';
export { publishImage } from '../../src/sandbox/compute/catalog.ts';
export { deleteMember } from '../../src/sandbox/compute/groups/members.ts';
export { resize, setTargetSize } from '../../src/sandbox/compute/groups/sizing.ts';
export { deleteVm, stopVm } from '../../src/sandbox/compute/power.ts';
export { usageOf } from '../../src/sandbox/compute/quotas.ts';
export { openSandbox } from '../../src/sandbox/sandbox.ts';
export { addBucket } from '../../src/sandbox/storage/buckets.ts';
