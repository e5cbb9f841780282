import { useBench } from '../support/bench.ts';
import { eventCases } from './events.ts';
import { admissionCases } from './admission.ts';
import { evictionCases } from './eviction.ts';
import { neighbourCases } from './neighbours.ts';
import { objectCases } from './objects.ts';
import { schedulingCases } from './scheduling.ts';

/** The cases that the sandbox and a real control plane must both pass. */
export function kubernetesCases(start) {
  const bench = useBench(start);
  describe('objects', () => objectCases(bench));
  describe('events', () => eventCases(bench));
  describe('eviction', () => evictionCases(bench));
  describe('scheduling', () => schedulingCases(bench));
  describe('rules between pods', () => neighbourCases(bench));
  describe('admission', () => admissionCases(bench));
}
