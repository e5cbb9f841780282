import { failure } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import type { EtcdView, Member } from './view.ts';

/** A VM, with every address and name by which Compute Engine knows it. */
export interface Host {
  name: string;
  addresses: string[];
}

const hostOf = (url: string) => (URL.canParse(url) ? new URL(url).hostname.replace(/^\[|]$/g, '') : '');

/** Whole hosts are compared: 10.0.0.1 is not 10.0.0.11. A member's name is anyone's choice, and proves nothing. */
export function membersOn({ members }: EtcdView, { addresses }: Host): Member[] {
  return members.filter(({ peerUrls }) => peerUrls.some((url) => url && addresses.includes(hostOf(url))));
}

export function onlyMemberOn(view: EtcdView, host: Host): Member {
  const found = membersOn(view, host);
  if (found.length === 1 && found[0]) return found[0];
  const describe = (members: Member[]) =>
    listed(
      members.map(({ name, peerUrls }) => `${name} (${peerUrls.join(' ')})`),
      9,
    );
  const at = `${host.name} (${host.addresses[0]})`;
  if (found.length > 1) {
    throw failure(
      'several-members',
      `Several etcd members are at ${at}: ${describe(found)}.`,
      'The VM was kept. Remove those that do not belong with `etcdctl member remove`, and run this again.',
    );
  }
  throw failure(
    'no-member',
    `No etcd member is at ${at}. There are ${describe(view.members)}.`,
    'The VM was kept. If you are sure that it holds no member, delete it with `gcloud compute instances delete`.',
  );
}
