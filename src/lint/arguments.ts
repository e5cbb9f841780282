import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parsePairs } from '../metadata/pairs.ts';

export interface InputOptions {
  /** Each a `FILE` or a `KEY=FILE`. `-` is stdin. */
  inputs?: string[];
  /** gcloud's `KEY=VALUE,…`. */
  metadata?: string[];
  /** gcloud's `KEY=FILE,…`. */
  metadataFromFile?: string[];
}

export interface Inputs {
  /** Each is a set of its own. */
  files: string[];
  /** These and `literals` are one set. */
  pairs: [key: string, file: string][];
  literals: [key: string, text: string][];
}

export function sortInputs(
  { inputs = [], metadata = [], metadataFromFile = [] }: InputOptions,
  cwd: string,
): Inputs {
  // A path may hold `=` or `,`, so one that exists is never split.
  const exists = (path: string) => existsSync(resolve(cwd, path));
  const isFile = (input: string) => !input.includes('=') || exists(input);
  const split = (input: string): Inputs['pairs'] => {
    const [, key = '', file = ''] = /^([^=]*)=(.*)$/s.exec(input) ?? [];
    return exists(file) ? [[key, file]] : parsePairs('KEY=FILE', [input]);
  };
  return {
    files: inputs.filter(isFile),
    pairs: [
      ...inputs.filter((input) => !isFile(input)).flatMap(split),
      ...parsePairs('--metadata-from-file', metadataFromFile),
    ],
    literals: parsePairs('--metadata', metadata),
  };
}
