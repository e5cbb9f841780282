import { createServer, type Server } from 'node:http';
import type { Machine } from '../../../src/sandbox/machines.ts';

/** One VM's metadata server. It listens nowhere: the VM hands it its connections. */
export function metadataServer(machine: Machine, forwardedIps: () => string[]): Server {
  return createServer((request, response) => {
    if (request.headers['metadata-flavor'] !== 'Google') return void response.writeHead(403).end();
    const path = request.url!.split('?')[0].replace('/computeMetadata/v1/', '');
    const value = entriesOf(machine, forwardedIps()).get(path);
    response.writeHead(value === undefined ? 404 : 200, { 'Metadata-Flavor': 'Google' }).end(value);
  });
}

function entriesOf(machine: Machine, forwardedIps: string[]): Map<string, string | undefined> {
  const lines = (items: string[]) => items.map((item) => `${item}\n`).join('');
  const account = machine.serviceAccount;
  const token =
    account && JSON.stringify({ access_token: account.token, expires_in: 3599, token_type: 'Bearer' });
  return new Map([
    ['project/project-id', machine.project],
    ['instance/name', machine.name],
    ['instance/zone', `projects/1234567890/zones/${machine.zone}`],
    ['instance/machine-type', `projects/1234567890/machineTypes/${machine.machineType}`],
    ['instance/network-interfaces/0/ip', machine.internalIp],
    ['instance/network-interfaces/0/ip-aliases/', lines(machine.aliasRanges)],
    ['instance/network-interfaces/0/ip-aliases/0', machine.aliasRanges[0]],
    ['instance/network-interfaces/0/forwarded-ips/', lines(forwardedIps)],
    ['instance/service-accounts/default/token', token],
    ['instance/attributes/', lines(Object.keys(machine.metadata))],
    ...Object.entries(machine.metadata).map(([key, value]) => [`instance/attributes/${key}`, value] as const),
  ]);
}
