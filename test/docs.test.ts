import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { configSchema } from '../src/config/schema.ts';
import { KUBEROLL, kuberoll, ROOT, run, scratch } from './support/cli.ts';

const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const pages = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const found = (pattern) =>
  pages.flatMap((page) => [...read(page).matchAll(pattern)].map(([, ...parts]) => [page, ...parts]));

/** A folder in which kuberoll is installed, as a reader would have it. */
function readersFolder() {
  const cwd = scratch();
  mkdirSync(join(cwd, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(cwd, 'node_modules/kuberoll'));
  symlinkSync(KUBEROLL, join(cwd, 'node_modules/.bin/kuberoll'));
  symlinkSync(join(ROOT, 'cluster'), join(cwd, 'cluster'));
  return cwd;
}

test.each(found(/<!-- sandbox: (\w+) -->\s+```(sh|js)\n(.*?)```/gs))(
  '%s: its example runs in the sandbox %s',
  async (_, scenario, language, code) => {
    const cwd = readersFolder();
    const [interpreter, file] =
      language === 'sh' ? [['bash', '-euo', 'pipefail'], 'example.sh'] : [[process.execPath], 'example.mjs'];
    writeFileSync(join(cwd, file), code);
    const env = { PATH: join(cwd, 'node_modules/.bin') + delimiter + process.env.PATH };

    const { status, stderr } = await kuberoll(
      ['sandbox', '--scenario', join(ROOT, `examples/${scenario}.yaml`), '--', ...interpreter, file],
      { cwd, env },
    );

    expect({ status, stderr }).toMatchObject({ status: 0 });
  },
  300_000,
);

test('every cluster.yaml in the docs is valid', () => {
  const keys = Object.keys(JSON.parse(read('cluster.schema.json')).properties);
  const configs = found(/```yaml\n(.*?)```/gs).filter(
    ([page, text]) => !page.includes('sandbox') && keys.includes(Object.keys(load(text))[0]),
  );

  expect(configs.length).toBeGreaterThan(5);
  expect(configs.filter(([, text]) => !configSchema.safeParse(load(text)).success)).toEqual([]);
});

test('every link between pages leads somewhere', () => {
  const anchors = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = found(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g).filter(([page, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the published schema and the manual's tables of keys are what `npm run schema` gives", async () => {
  expect(await run(process.execPath, [join(ROOT, 'scripts/schema.js'), '--check'])).toMatchObject({
    stderr: '',
    status: 0,
  });
});
