import type { Finding } from './findings.ts';

export type Event =
  | { kind: 'finding'; finding: Finding }
  /** Something done or awaited. `subject` is the resource's name; `message` is a lowercase phrase. */
  | { kind: 'step'; subject: string; message: string }
  | { kind: 'retry'; reason: string; delayMs: number }
  /** An instance template exists and is the one to use. */
  | { kind: 'template'; name: string; created: boolean }
  /** Machines finished so far, and those being worked on. */
  | { kind: 'progress'; done: number; total: number; active: string[]; remainingMs?: number };
