/** One run of a command, as a process that can be suspended, interrupted and killed. */
export class Run {
  isSuspended = false;
  /** When the adversary took its lock away. */
  lockBrokenAt = undefined;
  deletedMasters = [];
  #resumed = Promise.resolve(false);
  #interruption = new AbortController();
  #kill;
  /** Resolves when the sandbox stops hearing from it. */
  death = new Promise((resolve) => (this.#kill = resolve));

  constructor(command) {
    this.command = command;
  }

  killWhen(cut) {
    void cut.then(this.#kill);
  }

  interrupt() {
    this.#interruption.abort();
  }

  /** Returns the function that resumes it. */
  suspend() {
    let resume;
    this.#resumed = new Promise((resolve) => (resume = resolve));
    this.isSuspended = true;
    return (dropsConnections) => {
      this.isSuspended = false;
      resume(dropsConnections);
    };
  }

  /** Holds a request or its reply for as long as the run is suspended. */
  async hold({ socket }) {
    while (this.isSuspended) if (await this.#resumed) socket.destroy();
  }

  /** Its own signal and clock, over those that it is given. */
  runtime({ signal, clock }) {
    const sleep = async (ms, cancel) => {
      await clock.sleep(ms, cancel);
      while (this.isSuspended) await this.#resumed;
    };
    return { signal: AbortSignal.any([signal, this.#interruption.signal]), clock: { now: clock.now, sleep } };
  }
}
