import { KuberollError, Refusal } from '../core/errors.ts';
import { errorsIn, type Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { checkFit, type Fitting, fitValues } from '../metadata/fit.ts';
import { checkReaders } from '../metadata/readers/check.ts';
import { byteLength, type Entry, type MetadataSet } from '../metadata/value.ts';
import { type InputOptions, sortInputs } from './arguments.ts';
import type { StdinOption } from './input.ts';
import { checkPrivateKeys } from './private-keys.ts';
import { checkPublicReferences } from './public-references.ts';
import { noMetadata, readSets } from './sets.ts';
import { loadSpecFor, type SettingOptions, type Settings, settingsFor } from './settings.ts';

export interface LintOptions extends InputOptions, SettingOptions, StdinOption {
  /** Measure what kuberoll would send, not the files as they are. */
  minify?: boolean;
  /** Warnings fail too. */
  strict?: boolean;
}

/** Never the value itself, which may be a secret. */
export interface LintEntry extends Omit<Entry, 'value' | 'file'> {
  file: string | null;
  minifiedBytes: number | null;
  packedBytes: number | null;
}

export interface LintReport {
  ok: boolean;
  entries: LintEntry[];
  findings: Finding[];
}

/** Checks metadata offline: the files named, or else every role of the cluster. Bad input is a finding. */
export async function lint(options: LintOptions, runtime: Runtime): Promise<LintReport> {
  try {
    const { sets, settings } = await gather(options, runtime);
    const reports = sets.map((set) => lintSet(set, settings));
    const findings = withoutRepeats(reports.flatMap((report) => report.findings));
    const failures = options.strict
      ? findings.filter(({ severity }) => severity !== 'notice')
      : errorsIn(findings);
    return { ok: failures.length === 0, entries: reports.flatMap((report) => report.entries), findings };
  } catch (error) {
    if (error instanceof Refusal) return { ok: false, entries: [], findings: error.findings };
    if (!(error instanceof KuberollError)) throw error;
    const { code, message, remedy } = error;
    return { ok: false, entries: [], findings: [{ severity: 'error', code, message, remedy }] };
  }
}

async function gather(
  options: LintOptions,
  runtime: Runtime,
): Promise<{ sets: MetadataSet[]; settings: Settings }> {
  const inputs = sortInputs(options, runtime.cwd);
  const files = [...inputs.files, ...inputs.pairs.map(([, file]) => file)];
  if (files.length + inputs.literals.length === 0) {
    const spec = await loadSpecFor(options, runtime);
    const { offlineRoles } = await import('../boot/roles.ts');
    const sets = await offlineRoles(spec);
    if (sets.every(({ values, findings }) => values.length + findings.length === 0)) {
      sets.push({ name: '', values: [], findings: [noMetadata(spec.file ?? 'cluster.yaml')] });
    }
    return { sets, settings: { spec, limit: spec.limit } };
  }
  const settings = await settingsFor(options, files, runtime);
  const variables = settings.spec
    ? (await import('../boot/stand-ins.ts')).standInVariables(settings.spec)
    : {};
  const sets = await readSets(inputs, {
    cwd: runtime.cwd,
    stdin: options.stdin,
    minify: options.minify === true,
    variables,
  });
  return { sets, settings };
}

function lintSet(set: MetadataSet, { limit, spec }: Settings): Omit<LintReport, 'ok'> {
  const fittings = fitValues(set.name, set.values, limit);
  const usersOwn = fittings.filter(({ source }) => !source.generated);
  const findings = [
    ...set.findings,
    ...checkReaders(set.values),
    ...checkFit(set.name, fittings),
    ...set.values.flatMap(checkPrivateKeys),
    ...(spec
      ? usersOwn.flatMap(({ source, forms }) =>
          checkPublicReferences(source, forms.minified ?? source.text, spec),
        )
      : []),
  ];
  const entries = fittings.map(measure);
  const file = set.describedIn;
  if (file === undefined) return { entries, findings };
  return {
    entries: entries.map((entry) => ({ ...entry, file })),
    findings: findings.map(({ line: _line, column: _column, ...finding }) => ({ ...finding, file })),
  };
}

function measure({ entry: { value: _value, ...entry }, forms }: Fitting): LintEntry {
  return {
    ...entry,
    file: entry.file ?? null,
    minifiedBytes: forms.minified === undefined ? null : byteLength(forms.minified),
    packedBytes: forms.packedBytes() ?? null,
  };
}

/** A file that several roles share is faulted once. */
function withoutRepeats(findings: Finding[]): Finding[] {
  return [...new Map(findings.map((finding) => [`${finding.file} ${finding.message}`, finding])).values()];
}
