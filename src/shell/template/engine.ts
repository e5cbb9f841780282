import { dirname, isAbsolute, join, sep } from 'node:path';
import { CaptureTag, type Context, type FS, Liquid, toValue } from 'liquidjs';
import { fillVerbatim, marker, type Scalar } from './slots.ts';

/** The text of a file, or nothing if there is none. */
export type ReadFile = (path: string) => string | undefined;

const MOST_INCLUDES = 1000;
const MOST_CHARACTERS = 16 * 1024 * 1024;
const MOST_MS = 10_000;

/** A strict Liquid that writes a marker for each value, which it adds to `values`. */
export function markingEngine(
  folder: string,
  read: ReadFile,
  values: Scalar[],
  onValue?: () => void,
): Liquid {
  const liquid = new Liquid({
    root: folder,
    fs: filesFrom(read),
    strictVariables: true,
    strictFilters: true,
    ownPropertyOnly: true,
    // The same bytes on every machine.
    timezoneOffset: 0,
    locale: 'en-US',
    parseLimit: MOST_CHARACTERS,
    memoryLimit: MOST_CHARACTERS,
    renderLimit: MOST_MS,
    outputEscape: (value) => {
      onValue?.();
      return marker(values.push(scalar(toValue(value))) - 1);
    },
  });

  // What is captured is a value like any other: filters see its text, and it is escaped when written.
  liquid.registerTag(
    'capture',
    class extends CaptureTag {
      override *render(context: Context): Generator<unknown, void, string> {
        yield* super.render(context);
        const scope = context.bottom() as Record<string, string>;
        scope[this.variable] = fillVerbatim(scope[this.variable] ?? '', values);
      }
    },
  );
  for (const name of ['echo', 'cycle']) {
    liquid.registerTag(name, {
      render() {
        throw new Error(`{% ${name} %} would write a value unescaped; use {{ }}`);
      },
    });
  }
  return liquid;
}

function scalar(value: unknown): Scalar {
  if (value === null || value === undefined) return '';
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return value;
  throw new Error('a list or a map cannot be written as it is; use `| join`, `| json` or {% for %}');
}

function filesFrom(read: ReadFile): FS {
  let includes = 0;
  const readFileSync = (path: string) => {
    if (++includes > MOST_INCLUDES)
      throw new Error(`more than ${MOST_INCLUDES} includes, as when a file includes itself`);
    return read(path) ?? '';
  };
  const existsSync = (path: string) => read(path) !== undefined;
  return {
    sep,
    dirname,
    resolve: (folder, file) => (isAbsolute(file) ? file : join(folder, file)),
    existsSync,
    readFileSync,
    exists: async (path) => existsSync(path),
    readFile: async (path) => readFileSync(path),
  };
}
