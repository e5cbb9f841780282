import type { Finding } from '../core/findings.ts';
import { minify } from '../shell/minify.ts';
import { pack, packedSize } from '../shell/pack.ts';
import { isPacked } from '../shell/packed-format.ts';
import { ShellSyntaxError } from '../shell/syntax.ts';
import { asExecuted, isPackable, languageOf } from './language.ts';
import { byteLength, type MetadataValue, nameOf } from './value.ts';

/** The smaller forms that a value can take. */
export interface Forms {
  minified?: string;
  /** Worked out at the first call, as most values never need it. */
  packed: () => string | undefined;
  /** The size of that form, which is quicker to find than the form itself. */
  packedBytes: () => number | undefined;
  /** A syntax error, or why the script shrank less. */
  finding?: Finding;
}

export function formsOf(value: MetadataValue): Forms {
  const { script } = asExecuted(value);
  if (isPacked(script)) return { packed: () => undefined, packedBytes: () => undefined };
  const { minified, finding } = languageOf(value) === 'shell' ? minifyValue(value) : {};
  const toPack = asExecuted({ ...value, text: minified ?? script }).script;
  let packed: string | undefined;
  return {
    minified,
    finding,
    packed: () => (isPackable(value) ? (packed ??= pack(toPack)) : undefined),
    packedBytes: () => {
      if (packed !== undefined) return byteLength(packed);
      return isPackable(value) ? packedSize(toPack) : undefined;
    },
  };
}

function minifyValue(value: MetadataValue): Pick<Forms, 'minified' | 'finding'> {
  const { file } = value;
  const { script, skippedLines } = asExecuted(value);
  try {
    const { text, note } = minify(script);
    if (!note) return { minified: text };
    const { code } = note;
    // What is kept whole keeps its leading blanks too.
    const minified = text === script ? value.text : text;
    const line = note.line && note.line + skippedLines;
    const message = `${nameOf(value, line)} ${note.message}.`;
    const severity = code === 'unclosed-here-document' ? 'warning' : 'notice';
    return { minified, finding: { severity, code, message, file, line } };
  } catch (error) {
    if (!(error instanceof ShellSyntaxError)) throw error;
    const { code, column } = error;
    const line = error.line + skippedLines;
    const message = `${nameOf(value, line, column)} is not valid shell: ${error.message}.`;
    const remedy = hintForSyntax(value);
    return { finding: { severity: 'error', code, message, remedy, file, line, column } };
  }
}

function hintForSyntax({ text, file }: MetadataValue): string | undefined {
  if (text.includes('\r\n'))
    return 'Some of its lines end in CRLF and some in LF. Save it with LF throughout.';
  return file?.endsWith('.liquid') ? 'The line is that of the rendered script.' : undefined;
}
