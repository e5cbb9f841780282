import { baseName, isShellShebang, shebangOf } from '../../shell/interpreter.ts';
import type { Objection } from './objection.ts';

/** Linux hands all that follows the interpreter to it as one argument, which a shell and plain `env` refuse. */
export function checkShebang(script: string): Objection[] {
  const [program = '', argument = ''] = shebangOf(script) ?? [];
  const isEnv = baseName(program) === 'env';
  const isSplit = isEnv && /^(-\w*S|--split-string)/.test(argument);
  if (!/\s/.test(argument) || isSplit || !(isEnv || isShellShebang(script))) return [];
  return [
    {
      code: 'bad-shebang',
      problem: 'will not start: Linux passes all words after the interpreter of a #! line as one argument',
      remedy: 'Keep one word there, and give shell options with `set` on the next line.',
      line: 1,
    },
  ];
}
