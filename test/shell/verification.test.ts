import { jest } from '@jest/globals';

const print = jest.fn();
jest.unstable_mockModule('../../src/shell/print.ts', () => ({ print }));
const { minify } = await import('../../src/shell/minify.ts');

test.each([
  ['joins two words', 'echo ab&\nwait\n'],
  ['loses an operator', 'echo a b\nwait\n'],
  ['does not parse', 'echo "a b&\nwait\n'],
])('if the printer %s, the input ships and the user is told', (_, output) => {
  const script = 'echo a  b & # comment\nwait\n';
  print.mockReturnValue(output);
  expect(minify(script)).toMatchObject({ text: script, note: { code: 'kept-unverified' } });
});
