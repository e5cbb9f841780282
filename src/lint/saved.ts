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

/** A value that another tool will ship untouched: measured as saved, and faulted for how it is saved. */
export function valueAsSaved(key: string, bytes: Uint8Array, file: string): MetadataValue {
  const value = valueFromBytes(key, bytes, file);
  const language = languageOf(value);
  const findings = decodeText(bytes, file)
    .quirks.map((quirk) => HARM[quirk])
    .filter(({ breaks }) => breaks.includes(language))
    .map(({ code, problem }): Finding => {
      const remedy = 'Save it as UTF-8 with LF line ends and no BOM, or ship it through `kuberoll minify`.';
      return { severity: 'error', code, message: `${nameOf(value)} ${problem}.`, remedy, file, line: 1 };
    });
  return { ...value, asIs: true, savedBytes: bytes.length, findings };
}
