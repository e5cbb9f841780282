import { languageOf } from '../language.ts';
import type { MetadataValue } from '../value.ts';
import { checkCloudInit, hasCloudInitHeader } from './cloud-init.ts';
import { formatOf } from './formats.ts';
import { gunzipped } from './gunzip.ts';
import { checkIgnition } from './ignition.ts';
import { type Objection, withinValue } from './objection.ts';

/** Cloudbase-Init on Windows, and Talos, also read `user-data`. */
const isForOtherReader = (text: string) =>
  /^\s*(#ps1|rem cmd|<powershell>|<script>)/i.test(text) ||
  (/^version: v1alpha1\b/m.test(text) && /^machine:/m.test(text));

const badEncoding = (problem: string, remedy: string): Objection => ({
  code: 'user-data-encoding',
  problem,
  remedy,
});

/** `encoding` is the value of `user-data-encoding`, which cloud-init reads and Ignition does not. */
export function checkUserData(value: MetadataValue, encoding = ''): Objection[] {
  const { text } = value;
  const decoded = fromBase64(text);
  if (encoding === 'base64') return checkEncoded(decoded);

  if (decoded !== undefined && (hasCloudInitHeader(decoded) || formatOf(decoded))) {
    if (formatOf(decoded) === 'an Ignition config') return checkEncoded(decoded);
    const cause = encoding ? 'is not exactly `base64`' : 'is not set';
    const problem = `is base64, but user-data-encoding ${cause}, so cloud-init ignores it`;
    return [badEncoding(problem, 'Set user-data-encoding=base64, or give the text itself.')];
  }
  if (formatOf(text) === 'an Ignition config' || /^\s*\{\s*"ignition"/.test(text)) return checkIgnition(text);
  if (!hasCloudInitHeader(text) && isForOtherReader(text)) return [];

  // Syntax errors in a whole script or cloud-config are found under every key, as errors.
  const isReported = ({ code }: Objection) =>
    code === 'shell-syntax'
      ? languageOf(value) === 'shell'
      : value.findings?.some((found) => found.code === code);
  const objections = checkCloudInit(text).filter((objection) => !isReported(objection));
  if (!encoding) return objections;
  const unknown = 'has a user-data-encoding that cloud-init ignores, since it knows only `base64`';
  return [...objections, badEncoding(unknown, 'Delete that key.')];
}

function checkEncoded(decoded?: string): Objection[] {
  if (decoded === undefined) {
    const problem =
      'is not base64 of text, plain or gzipped from at most 4 MiB, though user-data-encoding says so';
    return [badEncoding(problem, 'Encode it once, with its padding, or delete user-data-encoding.')];
  }
  if (formatOf(decoded) === 'an Ignition config') {
    return [
      badEncoding('is an Ignition config in base64, which Ignition does not decode', 'Give the JSON itself.'),
    ];
  }
  return withinValue(checkCloudInit(decoded));
}

/** As cloud-init decodes: blanks are skipped, padding is needed, and gzip is known by its first bytes. */
function fromBase64(text: string): string | undefined {
  const digits = text.replace(/[\s"']/g, '');
  if (digits.length % 4 !== 0 || !/^[A-Za-z\d+/]+={0,2}$/.test(digits)) return undefined;
  const bytes = Buffer.from(digits, 'base64');
  return bytes[0] === 0x1f ? gunzipped(bytes) : bytes.toString();
}
