const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Control characters but the tab, line separators, and the marks that reverse the direction of text. */
const CONTROLS = /(?!\t)[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu;

/** GitHub Actions obeys `::` at the start of a line. It and Azure Pipelines obey `##[` and `##vso[` anywhere. */
const CI_COMMANDS = /:(?<=^\s*::)|\[(?<=##(vso)?\[)/g;

/** Text that holds users' names, as one line that commands neither a terminal nor a CI runner. The escapes are JSON's. */
export const printable = (text: string): string =>
  text.replace(CONTROLS, escaped).replace(CI_COMMANDS, escaped);

/** The same for each line of a text whose line breaks are its own. */
export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n');

/** Parses to the same value as plain JSON. */
export const printableJson = (value: unknown, indent?: number): string =>
  printableLines(JSON.stringify(value, undefined, indent));
