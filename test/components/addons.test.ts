import { expectMastersHealthy, refusals } from '../support/expectations.ts';
import { NEW, OLD, operator, project } from '../support/harness.ts';
import { killAt } from '../support/interruptions.ts';
import { MASTER } from '../support/views.ts';

const configMap = (name, value) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\ndata: { value: '${value}' }\n`;
const valueOf = (box, name) => box.cluster.get('configmaps', name)?.data.value;
const recorded = (box, name) => box.masters().map((vm) => box.metadata(vm)[`kuberoll-addon-${name}`]);

async function made(config) {
  const box = await project({
    nodePools: [{ name: 'minion', count: 1 }],
    addons: { a: configMap('a', 1) },
    ...config,
  });
  await box.up();
  box.clearHistory();
  return box;
}

test.each(['apply', 'upgrade'])(
  '`%s` applies them with no master replaced, and `rollback` goes back',
  async (command) => {
    const box = await made();
    const list = JSON.stringify({
      kind: 'List',
      items: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { value: 'x' } }],
    });
    box.configure({
      addons: { a: configMap('a', 2), b: `# two\n---\n${configMap('b', 1)}--- # next\n${list}\n` },
    });

    expect(await box[command]()).toMatchObject({
      status: 'done',
      changed: true,
      plan: { addons: ['a', 'b'] },
    });

    expect(['a', 'b', 'c'].map((name) => valueOf(box, name))).toEqual(['2', '1', 'x']);
    expect(await box[command]()).toMatchObject({ changed: false });
    await box.up();
    expect(box.findings()).toEqual([]);

    await box.rollback();
    expect([valueOf(box, 'a'), recorded(box, 'a'), recorded(box, 'b')]).toEqual([
      '1',
      [configMap('a', 1)],
      [undefined],
    ]);
    expect([(await box.rollback()).changed, box.boots]).toEqual([false, []]);
  },
);

test('a rollback after a change of add-ons leaves the upgrade before it alone', async () => {
  const box = await made();
  await box.upgrade({ version: NEW });
  box.configure({ version: NEW, addons: { a: configMap('a', 2) } });
  await box.apply();

  await box.rollback();

  expect([valueOf(box, 'a'), box.masterVersions(), box.nodeVersions()]).toEqual(['1', [NEW], [NEW]]);
});

test('what was applied outlives a killed run, a lost master, and an upgrade with no file', async () => {
  const box = await made({ masters: { count: 3 } });
  box.configure({ addons: { a: configMap('a', 2) } });
  for (let nth = 1; await killAt(box, 'after', nth, (runtime) => box.apply({}, runtime)); nth++);
  const everywhere = Array.from({ length: 3 }, () => configMap('a', 2));
  expect([valueOf(box, 'a'), recorded(box, 'a'), box.boots]).toEqual(['2', everywhere, []]);

  const colleague = operator(box, undefined, { env: { KUBECONFIG: box.env.KUBECONFIG } });
  await colleague.remove({ vm: MASTER });
  await colleague.up();
  const undo = box.breakBoots(
    'no',
    ({ name, metadata }) => name.endsWith('002') && metadata['kuberoll-boot'].includes(NEW),
  );
  await expect(colleague.upgrade({ version: NEW })).rejects.toMatchObject({ code: 'master-unhealthy' });
  undo();
  await colleague.rollback();

  expect(recorded(box, 'a')).toEqual(everywhere);
  expectMastersHealthy(box, OLD);
});

test.each([
  [`${configMap('a', 2)}---\nkind: [`, /addons\.a:6:\d+: not valid YAML/],
  ['kind: ConfigMap', /lacks its apiVersion, kind or name/],
  ['{ apiVersion: example.com/v1, kind: Widget, metadata: { name: w } }', /example.com\/v1 does not serve/],
  [configMap('Not_A_Name', 1), /would fail.*Not_A_Name/],
])('%j is refused before any change', async (text, expected) => {
  const box = await made();
  box.configure({ addons: { a: text } });
  expect(await refusals(box, () => box.apply())).toEqual([expect.stringMatching(expected)]);
});
