// Stands in for `node:crypto` under the harness's commands. Making RSA keys is most of the cost
// of `up`, so a few are used in turn.
// oxlint-disable-next-line unicorn/prefer-node-protocol -- With the prefix, it would be this file.
import { generateKeyPair as generate } from 'crypto';
import { promisify } from 'node:util';

export * from 'crypto';

/** Enough for three clusters, which is the most that a test has. */
const KEYS = 12;
const pairs = new Map();
let count = 0;

function recycled(...args) {
  const key = JSON.stringify([args, count++ % KEYS]);
  if (!pairs.has(key)) pairs.set(key, promisify(generate)(...args));
  return pairs.get(key);
}

export const generateKeyPair = Object.assign((...args) => generate(...args), {
  [promisify.custom]: recycled,
});
