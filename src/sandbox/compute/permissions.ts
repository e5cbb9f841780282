const VERBS: Record<string, string> = {
  Insert: 'create',
  AggregatedList: 'list',
  Patch: 'update',
  GetFromFamily: 'getFromFamily',
};

/** The IAM permission that a method needs. Only an instance has one for each of its methods. */
export function permissionFor(kind: string, method: string): string {
  const own = method.replace(/^./, (letter) => letter.toLowerCase());
  const hasOwn =
    kind === 'instances' || ['Get', 'List', 'Delete', 'SetLabels', 'CreateSnapshot'].includes(method);
  const general = /^(Get|List|Wait)/.test(method) ? 'get' : 'update';
  return `compute.${kind === 'operations' ? 'zoneOperations' : kind}.${VERBS[method] ?? (hasOwn ? own : general)}`;
}
