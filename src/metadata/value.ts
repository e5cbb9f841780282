import type { Finding } from '../core/findings.ts';

export interface MetadataValue {
  key: string;
  text: string;
  /** Where it came from, for messages. */
  file?: string;
  /** Unchanged from a live resource: never altered, and its faults only warn, since the API has taken it. */
  carried?: boolean;
  /** Written by kuberoll, not by the user. */
  generated?: boolean;
  /** Measured, but not minified or packed. */
  asIs?: boolean;
  /** With `asIs`: its size on disk, where that is not the size of `text`. */
  savedBytes?: number;
  /** What came up while it was read. */
  findings?: Finding[];
}

export interface Entry {
  set: string;
  key: string;
  file?: string;
  /** What is sent. */
  value: string;
  bytes: number;
  sourceBytes: number;
  limit: number;
  form: 'as-is' | 'minified' | 'packed';
}

export const byteLength = (text: string): number => Buffer.byteLength(text);

/** `startup-script (boot.sh:3:14)`: how every message names a value. */
export function nameOf(
  { key, file }: { key: string; file?: string },
  line?: number,
  column?: number,
): string {
  const where = file ? [file, line, column].filter(Boolean).join(':') : line && `line ${line}`;
  return where ? `${key} (${where})` : key;
}

/** The metadata of one VM or template. */
export interface MetadataSet {
  name: string;
  values: MetadataValue[];
  /** What came up while it was read, beyond any one value. */
  findings: Finding[];
  /** The output of gcloud or Terraform that it was taken from. */
  describedIn?: string;
}
