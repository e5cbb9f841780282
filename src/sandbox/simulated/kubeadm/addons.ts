import { loadAll } from 'js-yaml';
import { isRecord } from '../../kubernetes/model/merge.ts';
import type { Guest } from '../guest.ts';

function isObject(document: unknown): boolean {
  if (!isRecord(document)) return false;
  const { apiVersion, kind, metadata, items } = document;
  if (Array.isArray(items)) return items.every(isObject);
  return Boolean(apiVersion && kind && isRecord(metadata) && metadata.name);
}

function isManifest(text: string): boolean {
  try {
    const documents = loadAll(text, { json: true }).filter((document) => document !== null);
    return documents.length > 0 && documents.every(isObject);
  } catch {
    return false;
  }
}

/** The first add-on that `kubectl apply` would refuse whatever the API server serves. The script skips an empty one. */
export function refusedAddon({ machine }: Guest): string | undefined {
  const [key] =
    Object.entries(machine.metadata).find(
      ([name, text]) => name.startsWith('kuberoll-addon-') && text && !isManifest(text),
    ) ?? [];
  return key?.slice('kuberoll-addon-'.length);
}
