import { readFileSync } from 'node:fs';
import { Backups } from '../../src/etcd/backups.ts';
import { MasterRecord } from '../../src/state/masters.ts';
import { FolderStore } from '../../src/state/folder.ts';
import { scratch } from '../support/cli.ts';

const fixture = (name) => JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url), 'utf8'));
const storeOf = (name, json) => new FolderStore(scratch({ [name]: JSON.stringify(json) }));
const read = (json) => MasterRecord.read(storeOf('masters.json', json));

test('the first format opens whole, with the fields of a body that kuberoll does not know', async () => {
  const { format, writtenBy, ...content } = fixture('masters-1');
  const record = await read(fixture('masters-1'));
  expect(record.content).toEqual(content);
  expect(record.unfinished().what).toBe('An upgrade of the masters');
  expect(record.template()).toBe('projects/demo/global/instanceTemplates/kubernetes-master-template-v1-33-4');
});

test('any optional block may be null or absent', async () => {
  const { upgrade } = fixture('masters-1');
  const [{ path, former, target }] = upgrade.masters;
  const masters = [{ path, former, target, members: null, etcd: null }];
  const record = await read({
    format: 1,
    removal: null,
    upgrade: { state: 'done', startedAt: upgrade.startedAt, masters },
  });
  expect(record.content.upgrade.masters).toMatchObject([{ groups: [], members: [], failed: false }]);
  expect(record.unfinished()).toBeUndefined();
});

test('a newer format is refused by name', async () => {
  await expect(read({ format: 2, writtenBy: '9.0.0' })).rejects.toMatchObject({ code: 'newer-state' });
});

test('a plan no longer holds once another run has written the record', async () => {
  const store = storeOf('masters.json', fixture('masters-1'));
  const [ours, theirs] = [await MasterRecord.read(store), await MasterRecord.read(store)];
  theirs.content.upgrade.state = 'aborted';
  await theirs.save(store);
  await expect(ours.assertCurrent(store)).rejects.toMatchObject({ code: 'plan-stale' });
});

test("the first format of a backup's description opens, and its missing snapshot is named", async () => {
  const { format, writtenBy, ...backup } = fixture('backup-1');
  const backups = new Backups(storeOf(`etcd/${backup.name}.json`, fixture('backup-1')));
  expect(await backups.list()).toEqual([backup]);
  await expect(backups.read(backup)).rejects.toThrow(`${backup.name}.db is missing`);
});
