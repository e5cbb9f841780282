import { failure } from '../core/errors.ts';

/** gcloud's `KEY=VALUE,…`. A leading `^DELIM^` names another separator, for values that hold commas. */
export function parsePairs(flag: string, args: string[]): [key: string, value: string][] {
  return args.flatMap((arg) => {
    const [, separator = ',', list = arg] = /^\^([^^]+)\^(.*)$/s.exec(arg) ?? [];
    return list.split(separator).flatMap((item, index): [string, string][] => {
      if (item === '') return [];
      const equals = item.indexOf('=');
      if (equals > 0) return [[item.slice(0, equals), item.slice(equals + 1)]];
      // The item is not quoted: it may be the rest of a secret.
      throw failure(
        'bad-flags',
        `${flag}: item ${index + 1} is not of the form KEY=VALUE.`,
        `If a value holds a comma, name another separator first, as in ${flag} '^;^a=1,2;b=3'.`,
      );
    });
  });
}
