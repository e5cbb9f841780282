import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump, load } from 'js-yaml';
import { ROOT } from '../../support/cli.ts';

// Set by record.sh, so that a golden file can only come from the release, never from today's build.
const release = process.env.KUBEROLL_RECORD_FROM;

/** The root of the package under test. */
export const PACKAGE = release ?? ROOT;

export const fixture = (name) => join(ROOT, 'test/compatibility/fixtures', name);
export const namesIn = (name) => readFileSync(fixture(name), 'utf8').trimEnd().split('\n');

/** Every fact about the release must still hold. New ones are allowed. */
export function expectKept(name, facts) {
  const today = new Set(facts);
  if (release) writeFileSync(fixture(`${name}.txt`), `${[...today].sort().join('\n')}\n`);
  const released = namesIn(`${name}.txt`);
  expect({ lost: released.filter((fact) => !today.has(fact)) }).toEqual({ lost: [] });
}

/** Masters are created side by side, and each gets the next free /24 in whichever order they arrive. */
const withoutPodRanges = (value) =>
  JSON.parse(JSON.stringify(value).replace(/("ipCidrRange":"\d+\.\d+\.)\d+(\.0\/24")/g, '$1N$2'));

/** The one intended difference: the masters of a cluster that today's `up` makes boot from `pd-balanced`. */
function withBetterDisks(bodies) {
  if (release || !Object.keys(bodies).some((title) => /^\d+ up /.test(title))) return bodies;
  const improved = (body) => JSON.parse(JSON.stringify(body).replace(/\bpd-standard"/, 'pd-balanced"'));
  return Object.fromEntries(
    Object.entries(bodies).map(([title, body]) => [
      title,
      /\/[\w-]+-master[^/]*$/.test(title) ? improved(body) : body,
    ]),
  );
}

/** Nothing may be changed, and nothing added. */
export function expectUnchanged(name, value) {
  const file = fixture(`${name}.yaml`);
  if (release) writeFileSync(file, dump(value, { sortKeys: true, flowLevel: 3, lineWidth: -1 }));
  expect(withoutPodRanges(value)).toEqual(
    withoutPodRanges(withBetterDisks(load(readFileSync(file, 'utf8')))),
  );
}
