import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './cli.ts';

export const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const pages = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
/** Each match in the manual, as its page and its groups. */
export const found = (pattern) =>
  pages.flatMap((page) => [...read(page).matchAll(pattern)].map(([, ...parts]) => [page, ...parts]));
