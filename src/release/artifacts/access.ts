import { X509Certificate } from 'node:crypto';
import { resolve } from 'node:path';
import type { Registry } from '../../config/sections/artifacts.ts';
import { failure, KuberollError } from '../../core/errors.ts';
import type { Environment } from '../../core/runtime.ts';
import { readText } from '../../core/text.ts';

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
    ca: ca === undefined ? undefined : certificatesIn(textOf('ca', ca, dir, env)),
    username,
    password: password === undefined ? undefined : textOf('password', password, dir, env),
  };
}

function textOf(key: string, value: NonNullable<Registry['password']>, dir: string, env: Environment) {
  if (typeof value === 'string') return value;
  if ('env' in value) {
    const text = env[value.env];
    if (text) return text;
    throw unreadable(key, `the variable ${value.env} is not set`, `Export ${value.env}.`);
  }
  const path = resolve(dir, value.file);
  const shownAs = `registry.${key} (${value.file})`;
  const text = readText(path, shownAs).replace(/\n+$/, '');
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
  return failure('bad-registry-access', `Cannot read registry.${key}: ${reason}.`, remedy);
}
