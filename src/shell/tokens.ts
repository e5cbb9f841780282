import type { Outline } from './outline.ts';

export interface Token {
  /** A keyword counts as a word, and so does everything inside `[[ … ]]`, where every blank matters. */
  kind: 'word' | 'array-end' | 'operator' | 'newline' | 'continuation' | 'here-document';
  text: string;
  /** A blank stood before it. */
  spaced: boolean;
}

const GAP = /([ \t]+|#[^\n]*)|(\n)|(\\\n)|([;&|]+(?!>)|&?[<>]+[&|-]?|[;&|()])|[^ \t\n;&|()<>\\]+|\\/g;

/** The whole script in order, without its blanks and comments. */
export function tokenize(text: string, { verbatim, tests }: Outline): Token[] {
  const tokens: Token[] = [];
  let spaced = false;
  let nextTest = 0;

  const add = (kind: Token['kind'], piece: string) => {
    tokens.push({ kind, text: piece, spaced });
    spaced = false;
  };
  const inTest = (offset: number) => {
    while ((tests[nextTest]?.end ?? Infinity) <= offset) nextTest++;
    return (tests[nextTest]?.pos ?? Infinity) <= offset;
  };
  const addGap = (start: number, end: number) => {
    const gap = text.slice(start, end);
    for (let match = GAP.exec(gap); match; match = GAP.exec(gap)) {
      if (match[1]) spaced = true;
      else if (match[2]) add('newline', '\n');
      else if (match[3]) add('continuation', match[0]);
      else add(match[4] && !inTest(start + match.index) ? 'operator' : 'word', match[0]);
    }
  };

  let offset = 0;
  for (const { pos, end, kind } of verbatim) {
    addGap(offset, pos);
    add(kind, text.slice(pos, end));
    offset = end;
  }
  addGap(offset, text.length);
  return tokens;
}
