import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { offlineRoles } from '../boot/roles.ts';
import { failure, messageOf, refuseOnErrors } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { fitMetadata } from '../metadata/fit.ts';
import type { Entry } from '../metadata/value.ts';
import { loadSpecFor, type SettingOptions } from './settings.ts';

export interface RenderOptions extends SettingOptions {
  /** The folder to write into. */
  out: string;
}

export interface Rendered {
  files: ({ path: string } & Pick<Entry, 'set' | 'key' | 'bytes' | 'form'>)[];
  findings: Finding[];
}

/** Writes each role's metadata as `OUT/<role>/<key>`, or nothing at all if any of it would be refused. */
export async function render(options: RenderOptions, runtime: Runtime): Promise<Rendered> {
  const spec = await loadSpecFor(options, runtime);
  const roles = await offlineRoles(spec);
  const fitted = roles.map(({ name, values }) => fitMetadata(name, values, spec.limit));
  const findings = [...roles, ...fitted].flatMap((part) => part.findings);
  refuseOnErrors(findings);

  const files: Rendered['files'] = [];
  for (const { set, key, value, bytes, form } of fitted.flatMap(({ entries }) => entries)) {
    const path = join(options.out, set, key);
    await write(resolve(runtime.cwd, path), value);
    files.push({ path, set, key, bytes, form });
  }
  return { files, findings };
}

async function write(path: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    // A value may hold a secret.
    await writeFile(path, text, { mode: 0o600 });
  } catch (error) {
    throw failure(
      'unwritable-file',
      `Cannot write ${path}: ${messageOf(error)}.`,
      'Give --out a folder that you may write to.',
    );
  }
}
