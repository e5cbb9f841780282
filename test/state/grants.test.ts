import { readFileSync } from 'node:fs';
import { FolderStore } from '../../src/state/folder.ts';
import { accountsGrantedOn, recordGrantsOn } from '../../src/state/grants.ts';
import { scratch } from '../support/cli.ts';

test('grants.json of format 1 opens whole, and gains each account once', async () => {
  const [old, added] = ['kubernetes-node', 'batch'].map((name) => `${name}@demo.iam.gserviceaccount.com`);
  const store = new FolderStore(scratch());
  await store.write('grants.json', readFileSync(new URL('fixtures/grants-1.json', import.meta.url), 'utf8'));

  await recordGrantsOn(store, [added, added]);

  expect(await accountsGrantedOn(store)).toEqual([old, added]);
});
