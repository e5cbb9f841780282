import Sequencer from '@jest/test-sequencer';

const isLong = ({ path }) =>
  /(masters|failures|upgrade|apply|drain|package|adversary|sweeps\/(nodes|docs|preemptions))\.test/.test(
    path,
  );

/** With no earlier run to learn from, jest goes by file size, and would leave these to run alone at the end. */
export default class extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => isLong(b) - isLong(a));
  }
}
