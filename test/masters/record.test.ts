import { readFileSync } from 'node:fs';
import { Backups } from '../../src/etcd/backups.ts';
import { readMasterRecord } from '../../src/state/masters.ts';
import { FolderStore } from '../../src/state/folder.ts';
import { scratch } from '../support/cli.ts';

const fixture = (name) => JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url), 'utf8'));
const storeOf = (name, json) => new FolderStore(scratch({ [name]: JSON.stringify(json) }));
const read = (json) => readMasterRecord(storeOf('masters.json', json));

test('the first format opens whole, with the fields of a body that kuberoll does not know', async () => {
  const { format, writtenBy, ...content } = fixture('masters-1');
  const record = await read(fixture('masters-1'));
  expect(record.content).toEqual(content);
  expect(record.content.upgrade.state).toBe('rolling');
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
  expect(record.content.removal).toBeUndefined();
});

test('a newer format is refused by name', async () => {
  await expect(read({ format: 2, writtenBy: '9.0.0' })).rejects.toMatchObject({ code: 'newer-state' });
});

test('a plan no longer holds once another run has written the record', async () => {
  const store = storeOf('masters.json', fixture('masters-1'));
  const [ours, theirs] = [await readMasterRecord(store), await readMasterRecord(store)];
  theirs.content.upgrade.state = 'aborted';
  await theirs.save(store);
  expect(await ours.isCurrent(store)).toBe(false);
  ours.content.upgrade.state = 'rolled-back';
  await expect(ours.save(store)).rejects.toMatchObject({ code: 'precondition-failed' });
});

test("the first format of a backup's description opens, and its missing snapshot is named", async () => {
  const { format, writtenBy, ...backup } = fixture('backup-1');
  const backups = new Backups(storeOf(`etcd/${backup.name}.json`, fixture('backup-1')));
  expect(await backups.list()).toEqual([backup]);
  await expect(backups.read(backup)).rejects.toThrow(`${backup.name}.db is missing`);
});
