import type { Finding } from '../core/findings.ts';
import { positionAt } from '../core/position.ts';
import { type MetadataValue, nameOf } from '../metadata/value.ts';

/** A header with a body after it, also inside JSON. A header alone, or with a placeholder, is no key. */
const PEM =
  /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY( BLOCK)?-----(\s|\\[rn]){1,80}([A-Za-z\d+/]{12}|(Proc-Type|Version|Comment):)/;

/** `-----BEGIN ` in base64, the way kube-env holds its keys. */
const ENCODED_PEM = /LS0tLS1CRUdJTi[A-Za-z\d+/]{50,250}/g;

export function checkPrivateKeys(value: MetadataValue): Finding[] {
  const { text, file } = value;
  const isKey = ([encoded]: RegExpExecArray) => PEM.test(Buffer.from(encoded, 'base64').toString());
  const offset = (PEM.exec(text) ?? [...text.matchAll(ENCODED_PEM)].find(isKey))?.index;
  if (offset === undefined) return [];
  const { line } = positionAt(text, offset);
  return [
    {
      severity: 'warning',
      code: 'private-key',
      message: `${nameOf(value, line)} holds a private key.`,
      remedy:
        'Any process on the VM, and anyone who may view it, can read metadata. Fetch the key from Secret Manager.',
      file,
      line,
    },
  ];
}
