import type { Finding } from '../core/findings.ts';
import { decodeText } from '../core/text.ts';
import { listed } from '../core/words.ts';
import { languageOf } from './language.ts';
import { type MetadataValue, nameOf } from './value.ts';

/** A file's value, the same however it was saved, with a notice of what was put right. */
export function valueFromBytes(key: string, bytes: Uint8Array, file: string): MetadataValue {
  const { decoded, text, quirks } = decodeText(bytes, file);
  const isWindows = languageOf({ key, text, file }) === 'windows';
  const fixed = quirks.filter((quirk) => !isWindows || quirk !== 'CRLF');
  const message = `${nameOf({ key, file })} is saved with ${listed(fixed)}; it is read as plain UTF-8${isWindows ? '' : ' with LF'}.`;
  const findings: Finding[] =
    fixed.length > 0 ? [{ severity: 'notice', code: 'normalized', message, file }] : [];
  return withFinalNewline({ key, file, text: isWindows ? decoded : text, findings });
}

/** Only for scripts and YAML: a plain value such as `TRUE` must stay as it is. */
export function withFinalNewline(value: MetadataValue): MetadataValue {
  const isComplete = value.text === '' || value.text.endsWith('\n');
  const isPlain = ['text', 'windows'].includes(languageOf(value));
  return isComplete || isPlain ? value : { ...value, text: `${value.text}\n` };
}
