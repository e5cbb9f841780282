import { RELEASES } from '../release/versions.ts';
import { type Guest, kubeletOf, readScript } from './guest.ts';

/** A VM with its owner's own script. It joins the scenario's cluster, at the release that the script names. */
export function bootCustom(guest: Guest): void {
  const code = readScript(guest, 'startup-script').replace(/^\s*#.*/gm, '');
  const [residence] = guest.world.residences.values();
  if (!residence) return guest.log('There is no cluster to join.');
  const named = code
    .match(/\b(?<!\.)v?1\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?/g)
    ?.map((text) => text.replace(/^v?/, 'v'));
  const version = named?.find((candidate) => RELEASES.includes(candidate)) ?? residence.version;
  guest.log(`Starting the kubelet of ${version}`);
  guest.cluster = residence.cluster;
  const distribution = /\b(k3s|rke2)/.exec(code)?.[1];
  residence.cluster.bootNode({ ...kubeletOf(guest, 'custom', version), distribution });
}
