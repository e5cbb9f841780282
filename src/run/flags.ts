import { shellQuote } from '../shell/quote.ts';

const word = (text: string) => (/^[\w./:=%@+-]+$/.test(text) ? text : shellQuote(text));

export const flagOf = (option: string) => `--${option.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

/** These options as the flags that stand for them, to paste into a shell. */
export function asFlags(options: object, names: string[]): string[] {
  const given = new Map<string, unknown>(Object.entries(options));
  return names.flatMap((name) => {
    const flag = flagOf(name);
    return [given.get(name)].flat().flatMap((value) => {
      if (typeof value === 'string' || typeof value === 'number') return `${flag} ${word(String(value))}`;
      return value === true ? flag : [];
    });
  });
}

/** How a run goes about its work, which whoever carries it on should repeat. Its pauses were for that run alone. */
export const MANNER = [
  'strategy',
  'maxSurge',
  'maxUnavailable',
  'drainTimeout',
  'bootTimeout',
  'healthTimeout',
  'loadBalancerDelay',
  'soak',
  'onBlocked',
  'onFailure',
  'doNotEvict',
  'limit',
  'strict',
  'waive',
];
