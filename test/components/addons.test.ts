import { kuberoll } from '../support/cli.ts';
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

const MALFORMED = [
  [`${configMap('a', 2)}---\nkind: [`, /addons\.a:6:\d+: not valid YAML/],
  ['kind: ConfigMap', /lacks its apiVersion, kind or name/],
  [`${configMap('a', 2)}---\n<html>Not Found</html>\n`, /lacks its apiVersion, kind or name/],
  ['items: none', /lacks its apiVersion, kind or name/],
  ['# For later\n', /holds no Kubernetes object/],
];
const REFUSED = [
  ['{ apiVersion: example.com/v1, kind: Widget, metadata: { name: w } }', /example.com\/v1 does not serve/],
  [configMap('Not_A_Name', 1), /would fail.*Not_A_Name/],
];

describe('a bad add-on', () => {
  let box;
  beforeAll(async () => void (box = await made()));

  test.each([...MALFORMED, ...REFUSED])(
    '%j is refused before any change, with a new master or none',
    async (text, expected) => {
      for (const masters of [{}, { diskSizeGb: 55 }]) {
        box.configure({ addons: { a: text }, masters });
        expect(await refusals(box, () => box.apply())).toEqual([expect.stringMatching(expected)]);
      }
    },
  );

  test('is only warned of where the next minor version might accept it', async () => {
    const severities = async ([text]) => {
      box.configure({ addons: { a: text }, masters: {} });
      const { findings } = await box.plan({ version: NEW });
      return findings.filter(({ code }) => code === 'addon').map(({ severity }) => severity);
    };
    expect([await severities(MALFORMED[0]), await severities(REFUSED[0])]).toEqual([['error'], ['warning']]);
  });

  test.each(MALFORMED)('%j is refused by `up`, and `lint` warns of it', async (text, expected) => {
    const empty = await project({ addons: { a: text } });
    expect(await refusals(empty, () => empty.up())).toEqual([expect.stringMatching(expected)]);
    expect(await kuberoll(['lint'], { cwd: empty.cwd })).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(expected),
    });
  });

  test('fails the boot of a master once the check is waived', async () => {
    const empty = await project({ addons: { a: 'kind: ConfigMap' }, upgrade: { waive: ['addon'] } });
    await expect(empty.up()).rejects.toMatchObject({ message: expect.stringContaining('the add-on a') });
  });
});
