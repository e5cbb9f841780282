import { join } from 'node:path';
import { createAuthority, issue } from '../../../src/sandbox/kubernetes/pki.ts';
import { httpsClient } from '../../sandbox/kubernetes/support/client.ts';
import { scratch } from '../../support/cli.ts';
import { freePorts, installed, launch, savePair } from './programs.ts';

/** One address is the beginning of the others, to catch a match that is not exact. */
const ADDRESSES = ['127.0.0.1', '127.0.0.11', '127.0.0.12'];

/**
 * Real etcd members with mutual TLS, named etcd-1 and so on. They share a client port and a peer port, each on
 * its own loopback address. It returns once etcd would let its membership change.
 */
export async function startEtcd({
  addresses = ADDRESSES,
  names = addresses.map((_, index) => `etcd-${index + 1}`),
  authority,
} = {}) {
  authority ??= await createAuthority('etcd-ca');
  const dir = scratch();
  const [port, peerPort] = await freePorts(2);
  const client = await issue(authority, { commonName: 'client' });
  const files = { ca: savePair(dir, 'ca', authority).cert, ...savePair(dir, 'client', client) };
  // Peers on any loopback address connect from 127.0.0.1.
  const own = savePair(
    dir,
    'member',
    await issue(authority, { commonName: 'etcd', names: ['localhost', '127.0.0.1', ...addresses] }),
  );
  const peerUrlAt = (address) => `https://${address}:${peerPort}`;

  function memberAt(address, index) {
    const [name, url, peerUrl] = [names[index], `https://${address}:${port}`, peerUrlAt(address)];
    const flags = {
      name,
      'data-dir': join(dir, name),
      'listen-client-urls': url,
      'advertise-client-urls': url,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': addresses.map((each, position) => `${names[position]}=${peerUrlAt(each)}`).join(),
      'unsafe-no-fsync': true,
    };
    for (const side of ['', 'peer-']) {
      Object.assign(flags, { [`${side}cert-file`]: own.cert, [`${side}key-file`]: own.key });
      Object.assign(flags, { [`${side}trusted-ca-file`]: files.ca, [`${side}client-cert-auth`]: true });
    }
    const member = {
      name,
      address,
      url,
      peerUrl,
      api: httpsClient(url, { ca: authority.cert, ...client }),
      /** With its data, if it has run before. */
      start: () => void (member.program = launch(installed('etcd-v3.5', 'etcd'), flags)),
      stop: () => member.program.kill(),
    };
    member.start();
    return member;
  }

  const members = addresses.map(memberAt);
  for (const member of members) await member.program.until(() => expectSettled(member));
  return {
    members,
    port,
    authority,
    client,
    files,
    peerUrlAt,
    close: () => Promise.all(members.map((member) => member.stop())),
  };
}

/** A member refuses changes until it has seen its peers for five seconds. Adding its own URL changes nothing. */
async function expectSettled({ api, peerUrl }) {
  const { body } = await api.post('/v3/cluster/member/add', { peerURLs: [peerUrl] });
  expect(body.message).toContain('Peer URLs already exists');
}
