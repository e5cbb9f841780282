import pMap from 'p-map';

/**
 * Runs a command that dies when `cut` resolves, and breaks its lock as an operator would. The sandbox
 * hears nothing more from it, so none of its cleanup gets through. False if it finished first.
 */
export async function killWhen(box, cut, command) {
  const death = new AbortController();
  void cut.then(() => death.abort());
  // A dead process takes no time, so the retries of its cleanup must not.
  const clock = {
    now: box.clock.now,
    sleep: (ms, signal) => box.clock.sleep(death.signal.aborted ? 1 : ms, signal),
  };
  await command({ signal: death.signal, clock }).catch((error) => {
    if (!death.signal.aborted) throw error;
  });
  box.restore();
  if (death.signal.aborted) await box.unlock({ force: true });
  return death.signal.aborted;
}

/** Kills a command 'before' or 'after' its `nth` mutating request. */
export const killAt = (box, moment, nth, command) => killWhen(box, box.cutOff(moment, nth), command);

/** Kills a command at its next mutating request after the `nth` that matches. */
export function killAfter(box, match, nth, command) {
  const cut = new Promise((resolve) => {
    const cutOff = () => {
      if (--nth === 0) resolve(box.cutOff('before', 1));
    };
    box.after(match, cutOff, nth);
  });
  return killWhen(box, cut, command);
}

/** Runs a command, and interrupts it as Ctrl-C does once a request that matches has been carried out. */
export async function interruptAfter(box, match, command, skip = 0) {
  const controller = new AbortController();
  const undo = box.after(match, () => (skip-- === 0 ? controller.abort() : undefined), Infinity);
  await expect(command({ signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
  undo();
}

const AT_ONCE = 4;

/** Kills a run at its first mutating request, another at its second, and so on, until one finishes first. Counts the kills. */
export async function forEveryRequest(attempt) {
  let killed = 0;
  for (let first = 1; killed === first - 1; first += AT_ONCE) {
    const batch = Array.from({ length: AT_ONCE }, (_, offset) => first + offset);
    const outcomes = await pMap(batch, (nth) =>
      attempt(nth).catch((error) => {
        error.message = `Killed at request ${nth}: ${error.message}`;
        throw error;
      }),
    );
    killed += outcomes.filter(Boolean).length;
  }
  return killed;
}

/** A sweep takes minutes, and being killed before a request is much like being killed after the one before it. */
export const MOMENTS = process.env.KUBEROLL_TEST_EXHAUSTIVE ? ['before', 'after'] : ['after'];
