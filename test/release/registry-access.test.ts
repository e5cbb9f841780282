import { rootCertificates } from 'node:tls';
import { configSchema } from '../../src/config/schema.ts';
import { readRegistryAccess } from '../../src/release/artifacts/access.ts';
import { scratch } from '../support/cli.ts';

const CA = `${rootCertificates[0]}\n`;

function read(keys, files = {}, env = {}) {
  const { registry } = configSchema.parse({ registry: { host: 'mirror.example.com', ...keys } });
  return readRegistryAccess(registry, scratch(files), env);
}

test.each([
  ['plain', 'pa ss'],
  ['with a line end', 'pa ss\n'],
  ['by Notepad', '\uFEFFpa ss\r\n'],
  ['by PowerShell', Buffer.from('\uFEFFpa ss\r\n', 'utf16le')],
])('a password file saved %s gives the same password', async (_, content) => {
  const access = await read({ username: 'me', password: { file: 'secret' } }, { secret: content });
  expect(access.password).toBe('pa ss');
});

test('a password can come from a variable, which must be set', async () => {
  const keys = { username: 'me', password: { env: 'MIRROR_PASSWORD' } };
  expect((await read(keys, {}, { MIRROR_PASSWORD: 'x' })).password).toBe('x');
  await expect(read(keys)).rejects.toThrow('registry.password: the variable MIRROR_PASSWORD is not set');
});

test('a private key beside the CA is left behind', async () => {
  const bundle = `-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n${CA}`;
  const { ca } = await read({ ca: { file: 'ca.pem' } }, { 'ca.pem': bundle });
  expect(ca.replaceAll('\n', '')).toBe(CA.replaceAll('\n', ''));
});

test('a path given where the CA itself belongs is refused', async () => {
  await expect(read({ ca: 'ca.pem' })).rejects.toMatchObject({
    remedy: expect.stringContaining('{ file: PATH }'),
  });
});

test('a missing file is named with its key', async () => {
  await expect(read({ ca: { file: 'gone.pem' } })).rejects.toThrow('registry.ca (gone.pem) does not exist');
});
