import { setFlagsFromString } from 'node:v8';

/**
 * Node 20 starts optimising the parser and gzip just as a run ends, which wastes a third of its CPU time.
 * This puts that off until an input is large enough to gain. Later versions have no such flag.
 */
export function tuneForShortRun(): void {
  if (!process.versions.node.startsWith('20.')) return;
  setFlagsFromString('--interrupt-budget=2000000');
}
