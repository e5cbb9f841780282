import { setImmediate } from 'node:timers/promises';
import { pagesReadAhead, withoutManagedFields } from '../../src/kube/list-page.ts';

const parsed = (value) => JSON.parse(withoutManagedFields(JSON.stringify(value)));

test('managed fields go, whatever their keys hold', () => {
  const managedFields = [{ fieldsV1: { 'k:{"name":"a]}\\\\"}': {}, '[': {} } }, { manager: ']' }];
  expect(parsed({ managedFields, finalizers: ['a'] })).toEqual({ managedFields: [], finalizers: ['a'] });
});

test.each([
  ['text that quotes them', { annotations: { last: JSON.stringify({ managedFields: [{ manager: 'a' }] }) } }],
  ['a field of that name and another shape', { spec: { managedFields: [{ paths: ['a'] }] } }],
])('%s stays as it is', (_, value) => expect(parsed(value)).toEqual(value));

test('each page is asked for once, and no more than two are on their way', async () => {
  const [asked, read] = [[], []];
  let [open, mostOpen] = [0, 0];
  const pages = pagesReadAhead(async (token = '0', onToken) => {
    const next = token < '5' ? String(Number(token) + 1) : undefined;
    asked.push(token);
    mostOpen = Math.max(mostOpen, ++open);
    await setImmediate();
    if (next) onToken(next);
    // Every other page overtakes the one before it.
    for (let turns = token % 2 ? 0 : 4; turns > 0; turns--) await setImmediate();
    open--;
    return { metadata: { continue: next }, items: [token] };
  });

  for await (const { items } of pages) read.push(...items);

  expect([asked.join(''), read.join(''), mostOpen]).toEqual(['012345', '012345', 2]);
});
