import type { Time } from '../timers.ts';

type Task = () => void;

/** Runs the controllers' work soon after its cause. Tasks have keys, and one key is never due twice. */
export class Loop {
  private readonly due = new Map<string, Task>();
  private readonly timers = new Map<string, { cancel: () => void; task: Task; isWork: boolean }>();
  private turn?: NodeJS.Immediate;
  private closed = false;

  /** Nothing runs while `canRun` says no, as no controller can work without an API server. */
  constructor(
    private readonly time: Time,
    private readonly canRun: () => boolean,
  ) {}

  soon(key: string, task: Task): void {
    this.due.set(key, task);
    this.wake();
  }

  /** Work that takes time, such as starting a pod. `settle` cuts it short. */
  after(key: string, ms: number, task: Task): void {
    this.setTimer(key, ms, task, true);
  }

  /** A timeout or a heartbeat, which always takes its full time. */
  timeout(key: string, ms: number, task: Task): void {
    this.setTimer(key, ms, task, false);
  }

  cancel(key: string): void {
    this.timers.get(key)?.cancel();
    this.timers.delete(key);
    this.due.delete(key);
  }

  wake(): void {
    if (this.closed) return;
    this.turn ??= setImmediate(() => {
      this.turn = undefined;
      this.runDue();
    });
  }

  /** Finishes all work at once, and the work that it causes. */
  settle(): void {
    do {
      this.runDue();
      for (const [key, { isWork }] of this.timers) if (isWork) this.fire(key);
    } while (this.due.size > 0 && this.canRun());
  }

  close(): void {
    this.closed = true;
    clearImmediate(this.turn);
    for (const key of this.timers.keys()) this.cancel(key);
  }

  private setTimer(key: string, ms: number, task: Task, isWork: boolean): void {
    if (this.closed || this.timers.has(key)) return;
    const cancel = this.time.after(ms, () => this.fire(key), { unref: true });
    this.timers.set(key, { cancel, task, isWork });
  }

  private fire(key: string): void {
    const task = this.timers.get(key)?.task;
    this.cancel(key);
    if (task) this.soon(key, task);
  }

  private runDue(): void {
    for (const [key, task] of this.due) {
      if (!this.canRun()) return;
      this.due.delete(key);
      task();
    }
  }
}
