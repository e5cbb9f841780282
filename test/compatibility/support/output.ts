/** Fields whose values a program branches on. The values of the others may change. */
const ENUMERATED = ['ok', 'status', 'changed', 'unlocked', 'role', 'form', 'action', 'onFailure', 'level'];

/** Whether these appear depends on how fast the machine is. The consumer program has their types. */
const TIMING = /^progress\.(remainingMs|active\[\])|^retry/;

function* shapeOf(value, path) {
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  const isEnumerated = ENUMERATED.includes(path.split('.').at(-1));
  if (type !== 'object') yield `${path}: ${isEnumerated ? JSON.stringify(value) : type}`;
  if (type === 'array') for (const item of value) yield* shapeOf(item, `${path}[]`);
  if (type !== 'object') return;
  if (value.severity && value.code) yield `${path}: ${value.severity} ${value.code}`;
  for (const [key, item] of Object.entries(value)) yield* shapeOf(item, `${path}.${key}`);
}

/** One document, or one object a line. */
function parse(stdout) {
  const documents = stdout.startsWith('{\n') ? [stdout] : stdout.trimEnd().split('\n');
  return documents.map((text) => JSON.parse(text));
}

/** What a program can rely on in a command's JSON. */
export function outputFacts(line, stdout) {
  const documents = /--json|--format sarif/.test(line) ? parse(stdout) : [];
  const shapes = documents.flatMap((document) => [...shapeOf(document, document.kind ?? '')]);
  const last = documents.at(-1)?.kind;
  return [...(last ? [`ends with a ${last}`] : []), ...shapes.filter((fact) => !TIMING.test(fact))];
}
