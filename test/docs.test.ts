import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { configSchema } from '../src/config/schema.ts';
import { CODES } from '../src/core/codes.ts';
import { assertWaivable } from '../src/preflight/registry.ts';
import { ROOT, run } from './support/cli.ts';
import { found, read } from './support/docs.ts';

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

describe('the table of checks', () => {
  const [table] = read('docs/checks.md').match(/(^\|.*\n)+/m);
  const rows = table.trim().split('\n');
  const namesIn = (column) =>
    rows.flatMap((row) => row.split('|')[column].match(/(?<=`)[a-z-]+(?=`)/g) ?? []);

  test('has every waiver of the registry, and no other', async () => {
    const { remedy } = await Promise.resolve(['no-such-check'])
      .then(assertWaivable)
      .catch((error) => error);
    const waivers = remedy.match(/are (.*)\.$/)[1].split(/,? and |, /);
    expect(namesIn(4).sort()).toEqual(waivers);
  });

  test('names only codes that exist', () => {
    expect(namesIn(2)).toContain('capacity');
    expect(namesIn(2).filter((code) => !(code in CODES))).toEqual([]);
  });
});

test("the published schema and the manual's tables of keys and codes are what `npm run schema` gives", async () => {
  expect(await run(process.execPath, [join(ROOT, 'scripts/schema.js'), '--check'])).toMatchObject({
    stderr: '',
    status: 0,
  });
});
