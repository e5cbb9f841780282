import { createHash } from 'node:crypto';

/** Text that gzip cannot shrink below `bytes * 3 / 4`. */
export function noise(bytes, seed = '') {
  return createHash('shake256', { outputLength: bytes }).update(seed).digest('base64').slice(0, bytes);
}

/** A commented script of about `bytes`, which minifies to about half and packs to far less. */
export function wordyScript(bytes) {
  let text = '#!/bin/bash\nset -eu\n';
  for (let i = 0; text.length < bytes; i++) {
    text += `\n# Step ${i} says which step it is, é.\nstep_${i}() {\n    echo "this is step ${i}" | cat\n}\n`;
  }
  return `${text}step_1\n`;
}

export const SAVED_AS = {
  CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
  BOM: (text) => Buffer.from(`\uFEFF${text}`),
  'BOM and CRLF': (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  'UTF-16': (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
  'UTF-16, big end first': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  'UTF-16 with no BOM': (text) => Buffer.from(text, 'utf16le'),
  'UTF-16 with no BOM, big end first': (text) => Buffer.from(text, 'utf16le').swap16(),
};
