import { z } from 'zod';
import { unique } from '../core/collections.ts';
import { type DocumentKind, readDocument } from './document.ts';
import { Progress } from './progress.ts';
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
  const grants = await Progress.read(store, GRANTS, { accounts: [] });
  grants.content.accounts = unique([...grants.content.accounts, ...emails]);
  await grants.save(store);
}
