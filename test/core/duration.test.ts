import { formatDuration, parseDuration } from '../../src/core/duration.ts';

test.each([
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['250ms', 250],
  ['1.5m', 90_000],
  ['15', undefined],
  ['-5s', undefined],
  ['5 minutes', undefined],
  ['', undefined],
])('%j is %s ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each([
  [250, '250ms'],
  [59_700, '1m'],
  [250_000, '4m10s'],
  [3_601_000, '1h'],
  [183_600_000, '2d3h'],
])('%d ms reads as %s', (ms, text) => expect(formatDuration(ms)).toBe(text));
