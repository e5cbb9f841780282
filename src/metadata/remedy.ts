import { grouped, listed } from '../core/words.ts';
import { largestParts } from '../shell/largest-parts.ts';
import type { Forms } from './forms.ts';
import { CURRENT_LIMIT } from './limits.ts';
import { byteLength, type Entry, type MetadataValue } from './value.ts';

/** What would make a value fit, and where its bulk is. */
export function remedyForSize(entry: Entry, source: MetadataValue, forms: Forms): string {
  const shrink = shrinking(entry, forms);
  const sentences = [shrink, raising(entry)];
  if (!shrink && entry.bytes > CURRENT_LIMIT) {
    const isStartup = entry.key === 'startup-script';
    sentences.push(
      isStartup ? 'Keep it in Cloud Storage, and set startup-script-url.' : 'Keep it in Cloud Storage.',
    );
  }
  const parts = forms.minified === undefined ? [] : largestParts(source.text);
  const described = parts.map(({ name, line, bytes }) => `${name} (line ${line}, ${grouped(bytes)} bytes)`);
  if (parts.length > 0) sentences.push(`Its largest parts are ${listed(described, described.length)}.`);
  return sentences.filter(Boolean).join(' ');
}

function shrinking({ limit }: Entry, forms: Forms): string | undefined {
  if (forms.minified !== undefined && byteLength(forms.minified) <= limit) {
    return `Minified it fits, at ${grouped(byteLength(forms.minified))} bytes: use \`kuberoll minify\`.`;
  }
  const packed = forms.packed();
  if (packed === undefined || byteLength(packed) > limit) return undefined;
  return `Packed it fits, at ${grouped(byteLength(packed))} bytes: use \`kuberoll minify --fit\`.`;
}

function raising({ bytes, limit }: Entry): string | undefined {
  if (limit >= CURRENT_LIMIT) return undefined;
  const today = `Compute Engine now takes ${CURRENT_LIMIT} bytes in a value`;
  return bytes <= CURRENT_LIMIT
    ? `${today}: pass --limit ${CURRENT_LIMIT}.`
    : `${today} (--limit ${CURRENT_LIMIT}), but this is larger still.`;
}
