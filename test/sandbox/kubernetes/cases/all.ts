import { useBench } from '../support/bench.ts';
import { evictionCases } from './eviction.ts';
import { objectCases } from './objects.ts';
import { schedulingCases } from './scheduling.ts';

/** The cases that the sandbox and a real control plane must both pass. */
export function kubernetesCases(start) {
  const bench = useBench(start);
  describe('objects', () => objectCases(bench));
  describe('eviction', () => evictionCases(bench));
  describe('scheduling', () => schedulingCases(bench));
}
