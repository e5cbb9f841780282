/** The shells whose grammar is the parser's. zsh and ksh only look alike. */
const SHELLS = new Set(['sh', 'bash', 'dash', 'ash']);
const LAUNCHERS = new Set(['env', 'busybox']);

export const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** The `#!` line as Linux reads it: a program, then all the rest as one argument. */
export function shebangOf(text: string): string[] | undefined {
  const match = /^#![ \t]*(\S+)(.*)/.exec(text);
  return match?.slice(1).flatMap((part) => part.trim() || []);
}

export function isShellShebang(text: string): boolean {
  const words = shebangOf(text)?.join(' ').split(/\s+/) ?? [];
  const program = words.find((word) => !LAUNCHERS.has(baseName(word)) && !/^-|=/.test(word));
  return SHELLS.has(baseName(program ?? ''));
}
