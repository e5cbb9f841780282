import { formatDuration } from '../core/duration.ts';
import type { Event } from '../core/events.ts';
import { counted } from '../core/words.ts';
import { fold, formatFinding, paint } from './style.ts';

type EventOf<Kind> = Extract<Event, { kind: Kind }>;
type Formatters = { [Kind in Event['kind']]: (event: EventOf<Kind>) => string };

const BAR_WIDTH = 20;
const ERASE_LINE = '\r\u001B[2K';

/** Shows events: under a live status line on a terminal, as plain dated lines in a log. */
export class Progress {
  readonly #live: boolean;
  #status = '';
  #done = 0;

  readonly #formatters: Formatters = {
    finding: ({ finding }) => formatFinding(this.stream, finding),
    step: ({ subject, message }) => this.#dated(`${subject}: ${message}`),
    retry: ({ reason, delayMs }) => this.#dated(`${reason} Trying again in ${formatDuration(delayMs)}.`),
    template: ({ name, created }) => this.#dated(`${name}: ${created ? 'created' : 'already there'}`),
    progress: (event) => this.#dated(summary(event)),
  };

  constructor(private readonly stream: NodeJS.WriteStream) {
    this.#live = stream.isTTY && process.env.TERM !== 'dumb';
  }

  show(event: Event): void {
    if (event.kind === 'progress') {
      const advanced = event.done !== this.#done;
      this.#done = event.done;
      if (this.#live) return this.#draw(statusLine(event));
      if (!advanced) return;
    }
    const format = this.#formatters[event.kind] as (event: Event) => string;
    this.stream.write(`${this.#status && ERASE_LINE}${format(event)}\n${this.#status}`);
  }

  /** Takes the status line away, before anything else writes to the terminal. */
  clear(): void {
    if (this.#status) this.#draw('');
  }

  #draw(status: string): void {
    this.#status = status.slice(0, (this.stream.columns || 80) - 1);
    this.stream.write(ERASE_LINE + this.#status);
  }

  #dated(text: string): string {
    const now = new Date();
    const time = this.#live ? now.toTimeString().slice(0, 8) : `${now.toISOString().slice(0, 19)}Z`;
    return (
      paint(this.stream, 'dim', time) + fold(this.stream, `${time} ${text}`, ' '.repeat(9)).slice(time.length)
    );
  }
}

function summary({ done, total, remainingMs }: EventOf<'progress'>): string {
  const estimate = remainingMs ? `, about ${formatDuration(Math.max(remainingMs, 1000))} left` : '';
  return `${done} of ${counted(total, 'machine')} done${estimate}`;
}

function statusLine(event: EventOf<'progress'>): string {
  const filled = Math.round((BAR_WIDTH * event.done) / Math.max(event.total, 1));
  const bar = '█'.repeat(filled) + '░'.repeat(BAR_WIDTH - filled);
  return `${bar} ${summary(event)}, ${event.active.length} under way`;
}
