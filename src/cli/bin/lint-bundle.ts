// An `import` of one of Node's modules also loads all that the module would load lazily.
const { existsSync, readFileSync } = process.getBuiltinModule('node:fs');
const { pathToFileURL } = process.getBuiltinModule('node:url');
const { Script } = process.getBuiltinModule('node:vm');

type Bundle = (
  require: (name: string) => unknown,
  url: string,
  module: object,
) => { main: (name: string) => Promise<void> };

/** V8's bytecode is good only for the Node that made it. Any other compiles the source, and starts later. */
export const codeCacheOf = (dist: string): string =>
  `${dist}/lint.${process.version}-${process.platform}-${process.arch}.cache`;

/**
 * Runs `lint`, `minify` or `render` from the one file that holds them and their libraries. Compiling that code
 * takes as long as running it, so the build keeps the bytecode.
 */
export async function runLintBundle(dist: string, name: string): Promise<InstanceType<typeof Script>> {
  const [bundle, cache] = [`${dist}/lint.bundle.js`, codeCacheOf(dist)];
  const script = new Script(readFileSync(bundle, 'utf8'), {
    filename: bundle,
    cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
  });
  const load = script.runInThisContext() as Bundle;
  await load((id) => process.getBuiltinModule(id), pathToFileURL(bundle).href, {}).main(name);
  return script;
}
