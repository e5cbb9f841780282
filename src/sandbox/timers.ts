/** Where the sandbox gets its time from. */
export interface Time {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Returns a function that cancels. A timer with `unref` does not keep the process alive. */
  after(ms: number, action: () => void, options?: { unref?: boolean }): () => void;
}

export const realTime: Time = {
  now: () => Date.now(),
  after(ms, action, { unref } = {}) {
    const timer = setTimeout(action, Math.max(0, ms));
    if (unref) timer.unref();
    return () => clearTimeout(timer);
  },
};

/** The sandbox's timers, so that closing it ends all that it was going to do. */
export class Timers {
  private readonly pending = new Set<() => void>();
  private closed = false;

  constructor(private readonly time: Time) {}

  now(): number {
    return this.time.now();
  }

  /** Returns a function that cancels. */
  after(ms: number, action: () => void): () => void {
    if (this.closed) return () => {};
    const cancel = this.time.after(ms, () => {
      this.pending.delete(cancel);
      action();
    });
    this.pending.add(cancel);
    return () => {
      cancel();
      this.pending.delete(cancel);
    };
  }

  /** Never resolves once the sandbox is closed. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  close(): void {
    this.closed = true;
    for (const cancel of this.pending) cancel();
  }
}
