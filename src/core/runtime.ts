import type { Clock } from './clock.ts';
import type { Event } from './events.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

/** All that an action knows of the program that runs it. */
export interface Runtime {
  env: Environment;
  cwd: string;
  /** The name of the drop-in script that was started, such as `upgrade.sh`. */
  script?: string;
  clock: Clock;
  signal: AbortSignal;
  emit: (event: Event) => void;
  /** Asked once, before the first change. */
  confirm: (question: string) => Promise<boolean>;
}
