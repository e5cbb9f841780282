import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Registry } from '../../config/sections/artifacts.ts';
import { KuberollError, messageOf } from '../../core/errors.ts';
import type { Environment } from '../../core/runtime.ts';

export interface RegistryAccess {
  /** PEM. Trusted for the file mirror too. */
  ca?: string;
  username?: string;
  password?: string;
}

/** The texts behind `registry`. Paths are taken from `dir`, the cluster file's folder. */
export async function readRegistryAccess(
  registry: Registry | undefined,
  dir: string,
  env: Environment,
): Promise<RegistryAccess> {
  const { ca, username, password } = registry ?? {};
  return {
    ca: ca === undefined ? undefined : certificatesIn(await textOf('ca', ca, dir, env)),
    username,
    password: password === undefined ? undefined : await textOf('password', password, dir, env),
  };
}

async function textOf(key: string, value: NonNullable<Registry['password']>, dir: string, env: Environment) {
  if (typeof value === 'string') return value;
  if ('env' in value) {
    const text = env[value.env];
    if (text) return text;
    throw unreadable(key, `the variable ${value.env} is not set`, `Export ${value.env}.`);
  }
  const path = resolve(dir, value.file);
  const bytes = await readFile(path).catch((error: unknown) => {
    throw unreadable(key, messageOf(error), "Mend the path, which is taken from the cluster file's folder.");
  });
  // Editors add a byte order mark and a last line end; PowerShell writes UTF-16.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes).replaceAll('\r\n', '\n').replace(/\n+$/, '');
  if (text === '') throw unreadable(key, `${path} is empty`, 'Fill the file, or leave the key out.');
  return text;
}

/** Only the certificates: nodes can read the result, and a bundle may hold a private key too. */
function certificatesIn(text: string): string {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [''];
  try {
    return blocks.map((block) => new X509Certificate(block).toString()).join('');
  } catch {
    throw unreadable('ca', 'it is not a PEM certificate', 'Give the PEM text, or { file: PATH }.');
  }
}

function unreadable(key: string, reason: string, remedy: string): KuberollError {
  return new KuberollError('bad-registry-access', `Cannot read registry.${key}: ${reason}.`, { remedy });
}
