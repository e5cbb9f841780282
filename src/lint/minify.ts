import { templateVariables } from '../boot/sources.ts';
import { refuseOnErrors } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { checkFit, fitValue } from '../metadata/fit.ts';
import { languageOf } from '../metadata/language.ts';
import { type Entry, type MetadataValue, nameOf } from '../metadata/value.ts';
import { STDIN, type StdinOption } from './input.ts';
import { readValue } from './sets.ts';
import { type SettingOptions, settingsFor } from './settings.ts';

export interface MinifyOptions extends SettingOptions, StdinOption {
  /** Default: stdin. */
  file?: string;
  /** The metadata key that it is for. Default: `startup-script`. */
  key?: string;
  /** Pack it where that is needed to meet the limit, or fail. */
  fit?: boolean;
}

export interface MinifyResult extends Pick<Entry, 'form' | 'bytes' | 'sourceBytes'> {
  script: string;
  findings: Finding[];
}

/** One file as kuberoll would send it. Throws a `Refusal` if it does not parse, or must fit and cannot. */
export async function minifyFile(options: MinifyOptions, runtime: Runtime): Promise<MinifyResult> {
  const { file = STDIN, key = 'startup-script', fit = false } = options;
  const { limit, spec } = await settingsFor(options, [file], runtime);
  // The result is shipped, so nothing may be a stand-in.
  const machine = spec && {
    ...spec,
    cluster: spec.name,
    role: 'node' as const,
    pool: spec.nodePools[0]?.name,
  };
  const variables = machine ? templateVariables(machine, machine.vars) : {};
  const value = await readValue(key, file, {
    cwd: runtime.cwd,
    stdin: options.stdin,
    minify: true,
    variables,
  });

  const { entry, findings } = fit ? fitted(value, limit) : minified(value);
  refuseOnErrors(findings);
  if (languageOf(value) !== 'shell') {
    const message = `${nameOf(value)} is not a bash or sh script, so it is not minified.`;
    findings.push({ severity: 'notice', code: 'not-shell', message, file: value.file });
  }
  const { value: script, form, bytes, sourceBytes } = entry;
  return { script, form, bytes, sourceBytes, findings };
}

function fitted(value: MetadataValue, limit: number): { entry: Entry; findings: Finding[] } {
  const set = value.file ?? value.key;
  const fitting = fitValue(set, value, limit);
  return { entry: fitting.entry, findings: checkFit(set, [fitting]) };
}

/** No limit applies, not even the total. */
function minified(value: MetadataValue): { entry: Entry; findings: Finding[] } {
  const { entry, findings } = fitted(value, Infinity);
  return { entry, findings: findings.filter(({ code }) => !code.startsWith('total-')) };
}
