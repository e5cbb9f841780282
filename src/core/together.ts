/** Like `Promise.all`, but it fails only once all have ended, so that nothing is under way when the lock is let go. */
export async function together<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
