export type Json = Record<string, unknown>;

export function isRecord(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

type MergeLists = (field: string, former: unknown[], patch: unknown[]) => unknown[];

/** A JSON merge patch (RFC 7386). The result shares every untouched branch with `target`. */
export function merged<T>(target: T, patch: unknown, mergeLists?: MergeLists): T {
  if (!isRecord(patch)) return patch as T;
  const result = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [field, value] of Object.entries(patch)) {
    const former = result.get(field);
    if (value === null || value === undefined) result.delete(field);
    else if (mergeLists && Array.isArray(former) && Array.isArray(value))
      result.set(field, mergeLists(field, former, value));
    else result.set(field, merged(former, value, mergeLists));
  }
  return Object.fromEntries(result) as T;
}
