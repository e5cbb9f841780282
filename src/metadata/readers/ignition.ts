// Ignition, which Fedora CoreOS and Flatcar boot from: config/util/config.go and each version's schema.
import { isMapping } from '../../core/collections.ts';
import { ParseError, parseJson } from '../../core/parse.ts';
import type { Objection } from './objection.ts';
import { unknownKey } from './unknown-key.ts';

/** Flatcar still takes version 2. A minor version newer than this code is taken on trust. */
const VERSION = /^[23]\.\d+\.0(-experimental)?$/;

export function checkIgnition(text: string): Objection[] {
  const code = 'ignition-config';
  let config: unknown;
  try {
    config = parseJson({ file: '', text });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    return [
      {
        code,
        problem: `is not valid JSON, so Ignition stops the boot: ${error.reason}`,
        line: error.at.line,
      },
    ];
  }

  const version = field(field(config, 'ignition'), 'version');
  if (typeof version !== 'string' || !VERSION.test(version)) {
    const remedy = 'Set ignition.version to a full version of the specification, such as 3.4.0.';
    return [{ code, problem: 'has no version that Ignition knows, so it stops the boot', remedy }];
  }
  const known = ['ignition', 'passwd', 'storage', 'systemd'];
  if (version.startsWith('2.')) known.push('networkd');
  else if (Number(version.split('.')[1]) >= 3) known.push('kernelArguments');
  return Object.keys(config as object)
    .filter((key) => !known.some((name) => name.toLowerCase() === key.toLowerCase()))
    .map((key) => ({ code, ...unknownKey(key, known, `version ${version} of Ignition's format`) }));
}

/** Go matches the names of JSON fields in any case. */
function field(object: unknown, name: string): unknown {
  return isMapping(object)
    ? Object.entries(object).find(([key]) => key.toLowerCase() === name)?.[1]
    : undefined;
}
