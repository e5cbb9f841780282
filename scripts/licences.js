import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/** The notices that must travel with bundled libraries. */
export function licencesOf(names, nodeModules) {
  const notices = names.map((name) => {
    const folder = join(nodeModules, name);
    const { version, license } = manifestIn(folder);
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${readFileSync(join(folder, file), 'utf8')}`;
  });
  return notices.join('\n\n');
}
