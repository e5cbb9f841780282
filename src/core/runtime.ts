import type { Clock } from './clock.ts';
import type { Event } from './events.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

/** All that an action knows of the program that runs it. */
export interface Runtime {
  env: Environment;
  cwd: string;
  clock: Clock;
  signal: AbortSignal;
  emit: (event: Event) => void;
  /** Asked once, before the first change. */
  confirm: (question: string) => Promise<boolean>;
}
