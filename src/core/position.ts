export interface Position {
  line: number;
  column: number;
}

/** Line and column of an offset, both from 1. */
export function positionAt(text: string, offset: number): Position {
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

/** `boot.sh:3:14`, or as much of it as is known. */
export function place({ file, line, column }: Partial<Position> & { file?: string }): string {
  return [file, line, line && column].filter(Boolean).join(':');
}
