import { isShellShebang } from '../shell/interpreter.ts';
import type { MetadataValue } from './value.ts';

/** `script` is for any interpreter but a shell. */
export type Language = 'shell' | 'script' | 'windows' | 'cloud-config' | 'yaml' | 'text';

type Named = Pick<MetadataValue, 'key' | 'text' | 'file'>;

/** The guest agent runs these, with bash if they name no interpreter. */
export const AGENT_KEYS = new Set(['startup-script', 'shutdown-script']);
/** Our own boot script runs these, with `bash -e` if they name no interpreter. */
const STEP_KEYS = ['kuberoll-before', 'kuberoll-after'];
/** These are executed if they start with `#!`: by us, by cloud-init, or by kube-up's units. */
const SHEBANG_KEYS = new Set([...STEP_KEYS, 'user-data', 'configure-sh', 'k8s-user-startup-script']);
const YAML_KEYS = new Set(['kube-env', 'kube-master-certs', 'kubelet-config']);

const BY_EXTENSION: [RegExp, Language][] = [
  [/\.(ba)?sh$/i, 'shell'],
  [/\.(py|pl|rb|js|php|zsh|ksh|fish)$/i, 'script'],
  [/\.(psm?1|cmd|bat)$/i, 'windows'],
  [/\.ya?ml$/i, 'yaml'],
  [/\.(json|toml|ini|conf|cfg|xml|pem)$/i, 'text'],
];

/** Headers of cloud-init's other formats, and of PowerShell. */
const OTHER_HEADER =
  /^(#(cloud-|include|part-handler|upstart-job|ps1|requires -)|## template:|content-type:|<#|<powershell>)/i;

/**
 * The guest agent trims blanks before it executes a script, so a `#!` line after them counts. cloud-init and our
 * own boot script do not. Without such a line the blanks mean nothing, and stay.
 */
export function asExecuted({ key, text }: Named): { script: string; skippedLines: number } {
  const blanks = (AGENT_KEYS.has(key) && /^[ \n\v\f\t\r]+(?=#!)/.exec(text)?.[0]) || '';
  return { script: text.slice(blanks.length), skippedLines: blanks.split('\n').length - 1 };
}

export function languageOf({ key, text, file = '' }: Named): Language {
  const head = asExecuted({ key, text })
    .script.slice(0, 512)
    .replace(/^\uFEFF/, '');
  if (/^(windows-|sysprep-)/.test(key)) return 'windows';
  if (head.startsWith('#!')) return isShellShebang(head) ? 'shell' : 'script';
  if (/^\s*#cloud-config(?!\S)/.test(head)) return 'cloud-config';
  if (YAML_KEYS.has(key)) return 'yaml';
  if (OTHER_HEADER.test(head)) return 'text';
  const name = file.replace(/\.liquid$/, '');
  const named = BY_EXTENSION.find(([extension]) => extension.test(name))?.[1];
  // Under another key, only the VM knows what a file with no `#!` line is for.
  if (AGENT_KEYS.has(key) || STEP_KEYS.includes(key)) return named ?? 'shell';
  return named === 'shell' ? 'text' : (named ?? 'text');
}

/** Only what the VM executes can unpack itself. */
export function isPackable(value: Named): boolean {
  if (asExecuted(value).script.startsWith('#!'))
    return AGENT_KEYS.has(value.key) || SHEBANG_KEYS.has(value.key);
  return AGENT_KEYS.has(value.key) && languageOf(value) === 'shell';
}

/** YAML that the VM is known to read as one mapping. */
export const isVmYaml = (value: Named): boolean =>
  YAML_KEYS.has(value.key) || languageOf(value) === 'cloud-config';
