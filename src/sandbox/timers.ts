/** The sandbox's timers, so that closing it ends all that it was going to do. */
export class Timers {
  private readonly pending = new Set<NodeJS.Timeout>();
  private closed = false;

  /** Returns a function that cancels. */
  after(ms: number, action: () => void): () => void {
    if (this.closed) return () => {};
    const timer = setTimeout(
      () => {
        this.pending.delete(timer);
        action();
      },
      Math.max(0, ms),
    );
    this.pending.add(timer);
    return () => {
      clearTimeout(timer);
      this.pending.delete(timer);
    };
  }

  /** Never resolves once the sandbox is closed. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  close(): void {
    this.closed = true;
    for (const timer of this.pending) clearTimeout(timer);
  }
}
