import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { untilAborted, withDeadline } from '../../src/core/deadline.ts';

test('a deadline comes even after a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const forever = withDeadline(new AbortController().signal, 100, (signal) =>
    untilAborted(signal, new Promise(() => {})),
  );
  setTimeout(() => runInNewContext('gc')(), 0);

  await expect(forever).rejects.toThrow('timed out');
});
