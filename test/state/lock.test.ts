import { spawnSync } from 'node:child_process';
import { readDocument, writeDocument } from '../../src/state/document.ts';
import { FolderStore } from '../../src/state/folder.ts';
import { expectUnlocked, LOCK, Lock } from '../../src/state/lock.ts';
import { scratch } from '../support/cli.ts';
import { testRuntime } from '../support/runtime.ts';

const { pid: gone } = spawnSync('true');

test.each([
  ['held', 'a process that is running here', {}],
  ['free', 'a process that has ended here', { pid: gone }],
  ['held', 'a container with the same hostname', { pid: gone, processTable: 'another' }],
  ['held', 'another host', { pid: gone, host: 'elsewhere' }],
  [
    'free',
    'a container whose lease has run out',
    { processTable: 'another', expires: '2020-01-01T00:00:00Z' },
  ],
  ['free', 'the first release, killed here', { pid: gone, processTable: undefined }],
  ['held', 'the first release, running here', { processTable: undefined }],
])('a lock is %s if it was taken by %s', async (expected, _, differences) => {
  const store = new FolderStore(scratch());
  const runtime = testRuntime();
  const lock = await Lock.acquire(store, runtime, 'upgrade');
  const { content } = await readDocument(store, LOCK);
  await lock.release();
  await writeDocument(store, LOCK, { ...content, ...differences });

  const verdict = await expectUnlocked(store, runtime.clock.now()).then(
    () => 'free',
    ({ code }) => (code === 'locked' ? 'held' : code),
  );

  expect([verdict, content.processTable]).toEqual([expected, expect.stringMatching(/^[\da-f]{32}$/)]);
});
