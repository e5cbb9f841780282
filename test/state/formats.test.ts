import { readFileSync } from 'node:fs';
import { readBootRecord } from '../../src/boot/kubeadm/record.ts';
import { loadSpec } from '../../src/config/spec.ts';
import { cordonAnnotation, OUTDATED, readAnnotation, SURGE } from '../../src/kube/annotations.ts';
import { unpack } from '../../src/shell/unpack.ts';
import { CLUSTER } from '../../src/state/cluster.ts';
import { readDocument } from '../../src/state/document.ts';
import { FolderStore } from '../../src/state/folder.ts';
import { groupRecordSchema, readJournal } from '../../src/state/journal.ts';
import { LOCK } from '../../src/state/lock.ts';
import { scratch } from '../support/cli.ts';

// Fixtures are never edited: each stands for what a released version left on users' clusters.
const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');
const contentOf = (text) => {
  const { format, writtenBy, ...content } = JSON.parse(text);
  return content;
};
const storeWith = (name, text) => new FolderStore(scratch({ [name]: text }));

test('a journal of format 1 opens whole', async () => {
  const text = fixture('journal-1.json');
  expect((await readJournal(storeWith('journal.json', text))).content).toEqual(contentOf(text));
});

test('a lock of format 1 opens whole', async () => {
  const text = fixture('lock-1.json');
  expect((await readDocument(storeWith('lock.json', text), LOCK)).content).toEqual(contentOf(text));
});

test('a stored spec of format 1 opens whole, and stands in for the cluster file', async () => {
  const text = fixture('cluster-1.json');
  const { content } = await readDocument(storeWith('cluster.json', text), CLUSTER);
  expect(content).toEqual(contentOf(text));
  expect(await loadSpec({}, { env: {}, cwd: scratch() }, content.spec)).toMatchObject(content.spec);
});

test.each(JSON.parse(fixture('boot-1.json')))(
  'the boot record of a $role, in format 1, opens whole',
  (record) => {
    expect(readBootRecord({ 'kuberoll-boot': JSON.stringify(record) })).toEqual(record);
  },
);

test('a script packed in format 1 unpacks', () => {
  expect(unpack(fixture('packed-1.txt'))).toBe(`#!/bin/bash -e\n${'echo packed\n'.repeat(100)}`);
});

test('marks of format 1 open whole', () => {
  const annotations = JSON.parse(fixture('marks-1.json'));
  const node = { metadata: { name: 'node-1', annotations } };
  expect(cordonAnnotation(node)).toEqual(contentOf(annotations['kuberoll.dev/cordon']));
  expect(readAnnotation(node, OUTDATED, groupRecordSchema)).toMatchObject(contentOf(annotations[OUTDATED]));
  expect(readAnnotation(node, SURGE, groupRecordSchema).surge).toEqual({ size: 3, spares: 1 });
});

test.each([[undefined], [null]])('every optional block may be %s', async (nothing) => {
  const blocks = {
    formerVersion: nothing,
    surge: nothing,
    restore: nothing,
    cordoned: nothing,
    failed: nothing,
  };
  const record = { state: 'done', startedAt: '2026-12-01T10:00:00.000Z', former: 'old', target: 'new' };
  const text = JSON.stringify({ format: 1, groups: { group: { ...record, ...blocks } }, templates: nothing });

  expect((await readJournal(storeWith('journal.json', text))).content).toEqual({
    groups: { group: { ...record, restore: {}, cordoned: {}, failed: [] } },
    templates: {},
  });
});

test('an empty block is an absent one', async () => {
  const record = { state: 'rolling', startedAt: '2026-12-01T10:00:00.000Z', former: 'old', target: 'new' };
  const text = JSON.stringify({ format: 1, groups: { group: { ...record, surge: {}, restore: {} } } });
  expect((await readJournal(storeWith('journal.json', text))).content.groups.group.surge).toBeUndefined();
});

test('newer state names the version that it needs, and stays untouched', async () => {
  const text = '{"format": 2, "writtenBy": "9.1.0", "groups": []}';
  const store = storeWith('journal.json', text);

  await expect(readJournal(store)).rejects.toMatchObject({
    code: 'newer-state',
    remedy: expect.stringContaining('9.1.0'),
  });
  expect((await store.read('journal.json')).data.toString()).toBe(text);
});

test('a newer mark is not guessed at', () => {
  const node = { metadata: { name: 'node-1', annotations: { 'kuberoll.dev/cordon': '{"format":2}' } } };
  expect(() => cordonAnnotation(node)).toThrow(/cannot read the annotation/);
});

test.each(['', '{"format": 1, "groups"', '[]', '{"format": 1, "groups": {"group": {"state": "odd"}}}'])(
  'a journal of %j is reported, with a remedy',
  async (text) => {
    await expect(readJournal(storeWith('journal.json', text))).rejects.toMatchObject({
      code: 'bad-state',
      remedy: expect.any(String),
    });
  },
);
