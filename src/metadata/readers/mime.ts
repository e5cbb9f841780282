// Reads a message as Python's `email` package does for cloud-init. A mail library would forgive other mistakes.

export interface Message {
  /** In lower case, without its parameters. */
  type: string;
  /** Whether any line was read as a header. */
  hasHeaders: boolean;
  boundary?: string;
  filename?: string;
  body: Buffer;
  /** The line of the message at which the body starts, unless the body had to be decoded. */
  bodyLine?: number;
}

const HEADER_LINE = /^(From |[!-9;-~]*:|[\t ])/;

export function parseMessage(text: string): Message {
  const lines = text.split(/(?<=\n)/);
  const firstOther = lines.findIndex((line) => !HEADER_LINE.test(line));
  const count = firstOther < 0 ? lines.length : firstOther;
  const start = /^\r?\n/.test(lines[count] ?? '') ? count + 1 : count;
  const headers = lines
    .slice(0, count)
    .join('')
    .replace(/\r?\n(?=[\t ])/g, '');
  const header = (name: string) => new RegExp(`^${name}:(.*)`, 'im').exec(headers)?.[1]?.trim() ?? '';

  const [type = ''] = header('content-type').toLowerCase().split(';');
  const body = lines.slice(start).join('');
  const decoded = decode(body, header('content-transfer-encoding').toLowerCase());
  return {
    type: type.split('/').length === 2 ? type.trim() : 'text/plain',
    hasHeaders: /^[!-9;-~]+:/m.test(headers),
    boundary: parameter(header('content-type'), 'boundary')?.trimEnd(),
    filename: parameter(header('content-disposition'), 'filename'),
    body: decoded ?? Buffer.from(body),
    bodyLine: decoded ? undefined : start + 1,
  };
}

function parameter(header: string, name: string): string | undefined {
  const [, quoted, bare] = new RegExp(`;\\s*${name}\\s*=\\s*(?:"([^"]*)"|([^;]*))`, 'i').exec(header) ?? [];
  return quoted ?? bare?.trim();
}

function decode(body: string, encoding: string): Buffer | undefined {
  if (encoding === 'base64') return Buffer.from(body, 'base64');
  if (encoding !== 'quoted-printable') return undefined;
  const bytes = body.replace(/=(?:\r?\n|([\dA-F]{2}))/gi, (_, hex?: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : '',
  );
  return Buffer.from(bytes, 'latin1');
}

export interface Parts {
  /** Each with the line of the body at which it starts. */
  parts: { text: string; line: number }[];
  /** The line of a boundary that comes after the closing one, and so opens nothing. */
  strayLine?: number;
}

/** A missing closing boundary loses nothing. */
export function splitParts(body: string, boundary: string): Parts {
  const parts: Parts['parts'] = [];
  let isClosed = false;
  for (const [index, line] of body.split(/(?<=\n)/).entries()) {
    const [bare, current] = [line.trimEnd(), parts.at(-1)];
    if (bare === `--${boundary}`) {
      if (isClosed) return { parts, strayLine: index + 1 };
      parts.push({ text: '', line: index + 2 });
    } else if (bare === `--${boundary}--`) isClosed = true;
    else if (current && !isClosed) current.text += line;
  }
  return { parts };
}
