import { z } from 'zod';
import { unique } from '../core/collections.ts';
import { type DocumentKind, readDocument, writeDocument } from './document.ts';
import type { Store, StoreReader } from './store.ts';

// IAM cannot be asked where a member has roles, and a pool that is gone no longer names its service account.

const GRANTS: DocumentKind<{ accounts: string[] }> = {
  name: 'grants.json',
  format: 1,
  schema: z.object({ accounts: z.array(z.string()).default([]) }),
  remedy: 'Move it aside. Roles on the service accounts of former pools must then be taken back by hand.',
};

/** The service accounts on which the masters have ever been granted a role. */
export async function accountsGrantedOn(store: StoreReader): Promise<string[]> {
  return (await readDocument(store, GRANTS)).content?.accounts ?? [];
}

export async function recordGrantsOn(store: Store, emails: string[]): Promise<void> {
  if (emails.length === 0) return;
  const { content, generation } = await readDocument(store, GRANTS);
  await writeDocument(
    store,
    GRANTS,
    { accounts: unique([...(content?.accounts ?? []), ...emails]) },
    generation,
  );
}
