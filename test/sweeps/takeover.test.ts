// One operator's upgrade stops. A second has no cluster file, or the one from before that upgrade.
import { nameOf } from '../../src/gce/paths.ts';
import { kuberoll } from '../support/cli.ts';
import { NEW, OLD, operator, ownCluster } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION } from '../support/views.ts';

const [SMALL, LARGE] = ['e2-standard-2', 'e2-standard-4'];
const sized = (machineType, more = {}) => ({
  masters: { machineType },
  nodePools: [{ name: 'minion', count: 2, machineType }],
  ...more,
});
const machineTypes = (box) => box.list('instances').map(({ machineType }) => nameOf(machineType));
const versions = (box) => [...box.masterVersions(), ...box.nodeVersions()];
const stored = (box) => JSON.parse(box.objectText('kubernetes/cluster.json'));

/** After which request the first run is interrupted, and how many like it pass before. */
const STOPS = {
  'in the masters': [CREATION],
  'between masters and nodes': [/^POST \S+cluster\.json/, 1],
  'in the nodes': [/recreateInstances/],
};

async function stoppedUpgrade(stop, config, options = {}, files = {}) {
  const box = await ownCluster(1, sized(SMALL));
  const [match, skip] = STOPS[stop];
  const first = operator(box, config, { files });
  await interruptAfter(box, match, (runtime) => first.upgrade(options, runtime), skip);
  await box.settled();
  return { box, first };
}

function expectFinished(box, version) {
  expect(machineTypes(box)).toEqual([LARGE, LARGE, LARGE]);
  expect(versions(box)).toEqual([version, version, version]);
  expect(stored(box).spec).toMatchObject(sized(LARGE));
  expect(stored(box).pending).toBeUndefined();
}

test('a file that was edited to fix a stopped upgrade takes it to the new target', async () => {
  const { box, first } = await stoppedUpgrade('in the nodes', sized('e2-standard-8'));
  first.configure(sized(LARGE));

  await first.upgrade();

  expectFinished(box, OLD);
});

test('a run that stopped before its first backup is carried on by someone with no file', async () => {
  const box = await ownCluster(1, sized(SMALL));
  const first = operator(box, sized(LARGE));
  await interruptAfter(box, /^POST \S+cluster\.json/, (runtime) => first.upgrade({ version: NEW }, runtime));

  await operator(box).upgrade();

  expectFinished(box, NEW);
});

describe.each(Object.keys(STOPS))('after a run that stopped %s', (stop) => {
  test('someone with no file follows `status` to the recorded target', async () => {
    const { box } = await stoppedUpgrade(stop, sized(LARGE), { version: NEW });
    const second = operator(box);
    expect((await second.status()).resume).toBe('kuberoll upgrade');
    expect((await kuberoll(['status'], { env: box.env })).stdout).toContain(
      'Finish it with `kuberoll upgrade`',
    );

    await second.upgrade();

    expectFinished(box, NEW);
    expect((await second.status()).resume).toBeUndefined();
  });

  test('the file from before it never reverses it', async () => {
    const { box } = await stoppedUpgrade(stop, sized(LARGE), { version: NEW });

    await expect(operator(box, sized(SMALL)).upgrade()).rejects.toMatchObject({ code: 'unfinished' });

    await operator(box).upgrade();
    expectFinished(box, NEW);
  });

  test('a file that only names the former version carries on to the new one', async () => {
    const { box, first } = await stoppedUpgrade(stop, sized(LARGE), { version: NEW });
    expect((await first.status()).resume).toBe(`kuberoll upgrade --config cluster.yaml ${NEW}`);

    await first.upgrade();

    expectFinished(box, NEW);
  });

  test('its hooks are asked for, and never skipped in silence', async () => {
    const { box } = await stoppedUpgrade(stop, sized(LARGE, { upgrade: { hooks: { postReady: 'true' } } }));
    const second = operator(box);
    expect((await second.status()).resume).toBe(`kuberoll upgrade --config cluster.yaml ${OLD}`);
    const boots = box.boots.length;
    await expect(second.upgrade()).rejects.toThrow('runs a postReady hook');
    expect(box.boots).toHaveLength(boots);

    await second.upgrade({ waive: ['hooks'] });

    expectFinished(box, OLD);
  });

  test('a script that is not stored reaches every node, or is asked for', async () => {
    const config = sized(LARGE);
    config.nodePools[0].metadata = { motd: { file: 'motd.txt' } };
    const { box, first } = await stoppedUpgrade(stop, config, {}, { 'motd.txt': 'hello\n' });
    const second = operator(box);

    if (stop === 'in the nodes') await second.upgrade();
    else {
      await expect(second.upgrade()).rejects.toMatchObject({ code: 'needs-file' });
      expect((await second.status()).resume).toContain('--config cluster.yaml');
      await first.upgrade();
    }

    expectFinished(box, OLD);
    expect(box.vmNames().map((vm) => box.metadata(box.get('instances', vm)).motd)).toEqual([
      'hello\n',
      'hello\n',
    ]);
  });

  test('someone with no file rolls it back, and nothing of it stays stored', async () => {
    const { box } = await stoppedUpgrade(stop, sized(LARGE));
    const second = operator(box);

    await second.rollback();

    expect(machineTypes(box)).toEqual([SMALL, SMALL, SMALL]);
    expect(await second.upgrade()).toMatchObject({ changed: false });
    expect((await second.status()).resume).toBeUndefined();
  });
});
