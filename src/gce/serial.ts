import { unless } from '../core/errors.ts';
import type { ComputeReader } from './compute.ts';

const MOST_KEPT = 1024 * 1024;
const OVERLAP = 80;

/** Follows a VM's serial console, fetching only what is new. */
export class SerialConsole {
  #text = '';
  #next = 0;
  /** The last bytes that were read. They are asked for again, to tell that it is still the same console. */
  #overlap = '';

  constructor(
    private readonly compute: ComputeReader,
    private readonly vm: string,
  ) {}

  /** Every whole line so far. A VM that is not there, or not running, has nothing to add. */
  async read(): Promise<string> {
    await this.#fetch();
    return this.#text.slice(0, this.#text.lastIndexOf('\n') + 1);
  }

  /** Makes `read` give only what follows. */
  async skip(): Promise<void> {
    await this.#fetch();
    this.#text = '';
  }

  async #fetch(): Promise<void> {
    const reading = this.compute.read<{ contents?: string; next?: string }>(this.vm, 'getSerialPortOutput', {
      params: { port: 1, start: this.#next - this.#overlap.length },
    });
    const page = await unless(['not-found', 'busy', 'rejected'], reading);
    if (!page) return;
    const { contents = '', next = 0 } = page;
    // A VM that is recreated or restarted may start a new console.
    if (!contents.startsWith(this.#overlap) || Number(next) < this.#next) {
      [this.#text, this.#next, this.#overlap] = ['', 0, ''];
      return this.#fetch();
    }
    this.#text = (this.#text + contents.slice(this.#overlap.length)).slice(-MOST_KEPT);
    this.#next = Number(next);
    // Offsets count bytes, so only ASCII will do.
    this.#overlap = /[\r\n -~]*$/.exec(contents.slice(-OVERLAP))?.[0] ?? '';
  }
}
