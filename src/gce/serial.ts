import { unless } from '../core/errors.ts';
import type { Compute } from './compute.ts';

const MOST_KEPT = 1024 * 1024;

/** Follows a VM's serial console, fetching only what is new. */
export class SerialConsole {
  #text = '';
  #next = 0;

  constructor(
    private readonly compute: Compute,
    private readonly vm: string,
  ) {}

  /** All so far. A VM that is not there, or not running, has nothing to add. */
  async read(): Promise<string> {
    const reading = this.compute.read<{ contents?: string; next?: string }>(this.vm, 'getSerialPortOutput', {
      params: { port: 1, start: this.#next },
    });
    const page = await unless(['not-found', 'busy', 'rejected'], reading);
    if (!page) return this.#text;
    const next = Number(page.next ?? 0);
    // A VM that is made anew starts its console anew.
    const isNew = next < this.#next;
    this.#text = isNew ? '' : (this.#text + (page.contents ?? '')).slice(-MOST_KEPT);
    this.#next = isNew ? 0 : next;
    return this.#text;
  }

  /** Makes `read` give only what follows. */
  async skip(): Promise<void> {
    await this.read();
    this.#text = '';
  }
}
