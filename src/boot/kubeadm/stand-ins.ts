import type { Checksums } from '../../release/artifacts/checksums.ts';
import type { Artifact } from '../../release/artifacts/types.ts';
import type { ClusterFacts } from './record.ts';

const standIn = (what: string, length: number) => `STAND-IN-${what}`.padEnd(length, '-X').slice(0, length);
const address = (what: string) => standIn(what, '255.255.255.255'.length);
const range = (what: string) => standIn(what, '255.255.255.255/32'.length);

export const STAND_IN_TOKEN = standIn('TOKEN', 23);

export function standInFacts(cluster: string): ClusterFacts {
  return {
    cluster,
    endpoint: address('API'),
    caHash: standIn('CA-HASH', 71),
    podRange: range('PODS'),
    bucket: standIn('BUCKET', 63),
    prefix: standIn('PREFIX', 63),
    storageUrl: `https://${standIn('STORAGE', 80)}`,
    controlPlane: {
      addresses: ['IP-1', 'IP-2', 'IP-3'].map(address),
      names: ['SAN-1', 'SAN-2', 'SAN-3', 'SAN-4'].map((what) => standIn(what, 63)),
      serviceRange: range('SERVICES'),
      dnsDomain: standIn('DOMAIN', 63),
    },
  };
}

export function standInChecksums(artifacts: Artifact[]): Checksums {
  return Object.fromEntries(artifacts.map(({ destination }) => [destination, standIn('SHA256', 64)]));
}
