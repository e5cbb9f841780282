import { createPrivateKey, X509Certificate } from 'node:crypto';
import { PKI_FILES } from '../../src/boot/layout.ts';
import { ensureAuthorities, readAuthority } from '../../src/pki/authorities.ts';
import { issueClientCertificate } from '../../src/pki/certificates.ts';
import { FolderStore } from '../../src/state/folder.ts';
import { scratch } from '../support/cli.ts';

const store = new FolderStore(scratch());
beforeAll(() => ensureAuthorities(store, Date.now()));

test('they are the files that the boot scripts fetch', async () => {
  expect(await store.list('')).toEqual(PKI_FILES.toSorted());
});

test('a run that ended between a key and its certificate is finished with that key', async () => {
  const before = await readAuthority(store, 'etcd/ca');
  await store.delete('pki/etcd/ca.crt');
  await ensureAuthorities(store, Date.now());
  const certificate = new X509Certificate((await readAuthority(store, 'etcd/ca')).cert);
  expect([certificate.ca, certificate.checkPrivateKey(createPrivateKey(before.key))]).toEqual([true, true]);
});

test("a user's name cannot add a group to their certificate", async () => {
  const authority = await readAuthority(store, 'ca');
  const { cert } = await issueClientCertificate(
    authority,
    { commonName: '#sam, O=system:masters', validMs: 1000 },
    Date.now(),
  );
  const certificate = new X509Certificate(cert);
  // Not `toLegacyObject`: in Node 20, calling it before `tls` has loaded breaks that for the whole process.
  expect(certificate.subject).toBe(String.raw`CN=\#sam\, O=system:masters`);
  expect(certificate.verify(new X509Certificate(authority.cert).publicKey)).toBe(true);
});
