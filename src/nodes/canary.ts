// A VM that joins proves that its template boots. Only pods that run there prove more, so the first
// drain for each template goes alone too, until its workloads are Ready and the soak is over.

/** By template. */
export class Canaries {
  readonly #states = new Map<string, 'running' | 'passed'>();

  hasPassed(template: string): boolean {
    return this.#states.get(template) === 'passed';
  }

  /** Whether this template's nodes must wait for a canary. The very first holds back every template. */
  holds(template: string): boolean {
    const states = [...this.#states.values()];
    return (
      this.#states.get(template) === 'running' || (states.includes('running') && !states.includes('passed'))
    );
  }

  /** Whether the node that starts now is the canary. */
  claim(template: string): boolean {
    if (this.#states.has(template)) return false;
    this.#states.set(template, 'running');
    return true;
  }

  pass(template: string): void {
    this.#states.set(template, 'passed');
  }

  /** A canary that was deferred, or has gone, leaves the part to the next node. */
  release(template: string): void {
    if (!this.hasPassed(template)) this.#states.delete(template);
  }
}
