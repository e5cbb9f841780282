/**
 * A hook for Node's module loader. The entry point's query passes to the build's own modules, so that each
 * run evaluates them again. The bundler's shared chunks and the dependencies stay loaded.
 */
export async function resolve(specifier, context, next) {
  const resolved = await next(specifier, context);
  const [query] = /\?run=\d+$/.exec(context.parentURL) ?? [];
  const isOwn = specifier.startsWith('.') && !specifier.includes('/chunk-');
  return query && isOwn ? { ...resolved, url: resolved.url + query } : resolved;
}
