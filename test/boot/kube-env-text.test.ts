import fc from 'fast-check';
import { load } from 'js-yaml';
import { editKubeEnv, readKubeEnv } from '../../src/boot/kube-env/text.ts';

const KUBE_ENV = `ETCD_CA_CERT: 'other'
CA_CERT: 'it''s: mine'
RUN_AS:  2000
CUSTOM_YAML: |
  SERVER_BINARY_TAR_URL: 'inside a block'

  more: ''quoted''
EMPTY_YAML: |

SPANS_LINES: 'one
SERVER_BINARY_TAR_URL: inside a string'
SERVER_BINARY_TAR_URL: 'old'
`;

test('only the key itself changes, whatever looks like it', () => {
  expect(editKubeEnv(KUBE_ENV, { SERVER_BINARY_TAR_URL: 'new' })).toBe(KUBE_ENV.replace("'old'", "'new'"));
  expect(readKubeEnv(KUBE_ENV).get('CA_CERT')).toBe("it's: mine");
});

test('a value that is already right keeps its spelling, and a new key is added on a line of its own', () => {
  expect(editKubeEnv('A:  1', { A: '1' })).toBe('A:  1');
  expect(editKubeEnv('A:  1', { B: '2' })).toBe("A:  1\nB: '2'\n");
});

test('any text stays that text, and setting it twice changes nothing more', () => {
  const texts = fc
    .array(fc.constantFrom("'", '"', '\n', '\r', '\t', '\\', 'n', '$&', ': ', '#', ' ', 'é', 'KEY: x'))
    .map((parts) => parts.join(''));
  const original = KUBE_ENV.replace(/SPANS_LINES.*\n.*\n/, '');
  fc.assert(
    fc.property(texts, fc.constantFrom('CA_CERT', 'CUSTOM_YAML', 'ADDED'), (value, key) => {
      const edited = editKubeEnv(original, { [key]: value });
      expect(load(edited)).toEqual({ ...load(original), [key]: value });
      expect(editKubeEnv(edited, { [key]: value })).toBe(edited);
    }),
    { seed: 2016 },
  );
});
