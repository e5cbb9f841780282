import type { Code } from '../core/codes.ts';
import type { Finding } from '../core/findings.ts';
import { decodeText, type Quirk } from '../core/text.ts';
import { valueFromBytes } from '../metadata/clean.ts';
import { type Language, languageOf } from '../metadata/language.ts';
import { type MetadataValue, nameOf } from '../metadata/value.ts';

const HARM: Record<Quirk, { code: Code; breaks: Language[]; problem: string }> = {
  CRLF: {
    code: 'crlf',
    breaks: ['shell', 'script'],
    problem: 'has CRLF line ends, and the VM will take each CR as part of the command',
  },
  BOM: {
    code: 'bom',
    breaks: ['shell', 'script', 'cloud-config'],
    problem: 'starts with a byte order mark (BOM), which hides its first line from the VM',
  },
  'UTF-16': {
    code: 'bom',
    breaks: ['shell', 'script', 'cloud-config', 'yaml', 'text', 'windows'],
    problem: 'is UTF-16, with or without a BOM, and metadata must be UTF-8',
  },
};

/** cloud-init, Ignition, cmd.exe and the guest agent's URLs need their first bytes. PowerShell takes a BOM. */
const NO_BOM = /^user-data$|-script-(cmd|bat|url)$/;

function severityOf(quirk: Quirk, key: string, language: Language): Finding['severity'] | undefined {
  // cloud-init converts a script's line ends.
  if (quirk === 'CRLF' && key === 'user-data') return undefined;
  if (HARM[quirk].breaks.includes(language)) return 'error';
  return quirk === 'BOM' && NO_BOM.test(key) ? 'warning' : undefined;
}

/** A value that another tool will ship untouched: measured as saved, and faulted for how it is saved. */
export function valueAsSaved(key: string, bytes: Uint8Array, file: string): MetadataValue {
  const value = valueFromBytes(key, bytes, file);
  const language = languageOf(value);
  const findings = decodeText(bytes, file).quirks.flatMap((quirk): Finding[] => {
    const { code, problem } = HARM[quirk];
    const severity = severityOf(quirk, key, language);
    const remedy = 'Save it as UTF-8 with LF line ends and no BOM, or ship it through `kuberoll minify`.';
    return severity
      ? [{ severity, code, message: `${nameOf(value)} ${problem}.`, remedy, file, line: 1 }]
      : [];
  });
  return { ...value, asIs: true, savedBytes: bytes.length, findings };
}
