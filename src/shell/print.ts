import type { Token } from './tokens.ts';

/** After these the command goes on, so a line break says nothing. */
const CONTINUES = new Set(['(', '&&', '||', '|', '|&', ';;', ';&', ';;&']);

/**
 * Joins tokens with as little as keeps them apart. Commands stay on their own lines: `;` is no shorter than a
 * line break, and `alias` and `shopt` take effect only from the next line.
 */
export function print(tokens: Token[], keepLines: boolean): string {
  let output = '';
  let previous: Token | undefined;
  let spaced = false;
  let awaitsBody = false;
  let continuations = 0;

  for (const token of tokens) {
    spaced ||= token.spaced;
    if (token.kind === 'continuation') {
      if (keepLines) continuations++;
      continue;
    }
    if (token.kind === 'newline') {
      if (!keepLines && !awaitsBody && !needsLineBreak(previous)) {
        spaced = true;
        continue;
      }
      awaitsBody = false;
    }
    // A backslash that touched a word would become part of it.
    const isApart =
      continuations > 0 || (previous && token.kind !== 'newline' && needsBlank(previous, token));
    if (spaced && isApart) output += ' ';
    if (token.kind === 'operator' && /^<<-?$/.test(token.text)) awaitsBody = true;
    output += '\\\n'.repeat(continuations) + token.text;
    continuations = 0;
    previous = token;
    spaced = false;
  }
  return output;
}

/** To the shell, the parenthesis that ends an array is the end of a word. */
const isWord = (token?: Token) => token?.kind === 'word' || token?.kind === 'array-end';

function needsLineBreak(previous: Token | undefined): boolean {
  if (previous?.kind === 'operator') return !CONTINUES.has(previous.text);
  return isWord(previous);
}

/** A word that would become a file descriptor if it touched a redirection. */
const DESCRIPTOR = /^([\d\\\n]+|\{.*\}[\\\n]*)$/s;

function needsBlank(left: Token, right: Token): boolean {
  if (right.kind === 'array-end') return false;
  if (isWord(left)) {
    // `! (` must not become an extended glob, nor `a= (` an array.
    if (right.kind === 'word' || right.text === '(') return true;
    return /^[<>]/.test(right.text) && DESCRIPTOR.test(left.text);
  }
  if (left.kind !== 'operator') return false;
  // Two operators could read as a third: `( (`, `& >`, `< <(`, `<< -`.
  if (right.kind === 'operator') return left.text !== ')' || /^[()]/.test(right.text);
  return /^[(<>-]/.test(right.text);
}
