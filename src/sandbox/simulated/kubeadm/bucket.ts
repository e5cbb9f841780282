import { storeObject } from '../../storage/objects.ts';
import { allowed, type Bucket } from '../../storage/state.ts';
import { reachesGoogle } from '../downloads.ts';
import { BootFailure, type Guest, retry } from '../guest.ts';
import type { BootRecord } from './record.ts';

// The state bucket, under the VM's own identity.

/** Waits while a new account or grant takes hold, and then gives up, as the real scripts do after minutes. */
function reach(guest: Guest, record: BootRecord, verb: 'get' | 'create', name: string): Promise<Bucket> {
  const { storage, scenario } = guest.world;
  const identity = guest.machine.serviceAccount;
  const attempt = () => {
    const bucket = storage.buckets.get(record.bucket);
    if (!identity) return 'this VM has no service account';
    if (!reachesGoogle(guest)) return 'storage.googleapis.com is out of reach';
    if (!bucket) return `404: there is no bucket ${record.bucket}`;
    if (!allowed({ storage, guest: identity }, `storage.objects.${verb}`, bucket, name)) {
      return `403: ${identity.email} may not ${verb} it`;
    }
    return verb === 'get' && !bucket.objects.has(name) ? '404: there is no such object' : bucket;
  };
  const fail = (why: string) =>
    new BootFailure(`Could not ${verb} ${name} in the state bucket: ${why}.`, 'bucket');
  return retry(guest, attempt, { ms: scenario.newAccountSeconds * 1000 + 3000, fail });
}

/** By its full name. */
export async function readObject(guest: Guest, record: BootRecord, name: string): Promise<Buffer> {
  return (await reach(guest, record, 'get', name)).objects.get(name)?.content ?? Buffer.alloc(0);
}

export async function readText(guest: Guest, record: BootRecord, file: string): Promise<string> {
  return (await readObject(guest, record, `${record.prefix}/${file}`)).toString();
}

/** Whether the claim is this disk's: only the first to ask ever gets it. */
export async function claim(guest: Guest, record: BootRecord, what: string, disk: string): Promise<boolean> {
  const name = `${record.prefix}/claims/${what}`;
  const ticket = `${guest.machine.name} ${disk}`;
  const bucket = await reach(guest, record, 'create', name);
  if (!bucket.objects.has(name))
    storeObject(guest.world.storage, bucket, { name, content: Buffer.from(ticket) });
  return (await readObject(guest, record, name)).toString() === ticket;
}
