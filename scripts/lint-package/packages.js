// It may import nothing that needs installing.

/** The libraries inside the lint bundle. With esbuild, they are all that a clone installs to build it. */
export const LINT_LIBRARIES = [
  'commander',
  'encoding-japanese',
  'fastest-levenshtein',
  'js-yaml',
  'liquidjs',
  'pako',
  'unbash',
  'zod',
];
