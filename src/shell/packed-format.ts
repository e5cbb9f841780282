import { shebangOf } from './interpreter.ts';
import { shellQuote } from './quote.ts';

// Packed scripts live on in instance templates, so format 1 must stay readable.
const HEADER = '#!/bin/sh\n# Packed by kuberoll, format 1.\n';
const END = '_';

/** Compute Engine gives a script with no `#!` line to bash. */
const DEFAULT_INTERPRETER = ['/bin/bash'];

/**
 * The script becomes a file of the same name, so that it can read itself. Its interpreter is named outright,
 * as /tmp may forbid execution, and takes over the process, which keeps stdin, signals and the exit status.
 * All commands stand before the payload, so that a value cut short still fails.
 */
export function wrap(script: string, base64: string): string {
  const interpreter = (shebangOf(script) ?? DEFAULT_INTERPRETER).map(shellQuote).join(' ');
  const steps = [
    '_kuberoll=$(mktemp -d)/${0##*/}',
    `base64 -d <<'${END}'|gzip -dc >"$_kuberoll"`,
    'chmod 700 "$_kuberoll"',
    `exec ${interpreter} "$_kuberoll" "$@"`,
  ];
  const failure = 'echo "kuberoll: could not unpack $0" >&2;exit 125';
  return `${HEADER}${steps.join('&&')};${failure}\n${base64}\n${END}\n`;
}

export const isPacked = (text: string): boolean => text.startsWith(HEADER);

export const payloadOf = (text: string): string => text.split('\n')[3] ?? '';
