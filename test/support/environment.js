import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

const BUILT_INS = `Array, ArrayBuffer, Boolean, DataView, Error, JSON, Map, Math, Number, Object, Promise, Reflect,
  RegExp, Set, SharedArrayBuffer, String, Symbol, Uint8Array, WeakMap`;

/** Inside jest's context, each use of a global is a call into Node. As constants, they cost nothing. */
export default class extends TestEnvironment {
  constructor(...args) {
    super(...args);
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.getVmContext());
  }
}
