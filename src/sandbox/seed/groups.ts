import { groupOf } from '../compute/groups/sizing.ts';
import { regionOf } from '../compute/links.ts';
import type { Compute } from '../compute/state.ts';
import type { GroupManager, NetworkInterface } from '../compute/types.ts';
import type { ClusterScenario, GroupTraits } from '../scenario.ts';
import { EXTERNAL_ADDRESS, make, metadataOf, scopesOf } from './make.ts';

export interface GroupSeed extends GroupTraits {
  name: string;
  size: number;
  zone: string;
  template: string;
}

export async function seedGroup(compute: Compute, seed: GroupSeed): Promise<void> {
  const { name, autoscaler } = seed;
  const zone = compute.store.zone(seed.zone);
  const scope = seed.regional ? regionOf(zone) : zone;
  const manager = await make(compute, 'instanceGroupManagers', scope, {
    name,
    targetSize: seed.size,
    instanceTemplate: seed.template,
    updatePolicy: { type: seed.updateType } as GroupManager['updatePolicy'],
    listManagedInstancesResults: seed.paginated ? 'PAGINATED' : 'PAGELESS',
  });
  if (autoscaler) {
    const autoscalingPolicy = {
      mode: autoscaler.mode,
      minNumReplicas: autoscaler.min,
      maxNumReplicas: autoscaler.max,
    };
    await make(compute, 'autoscalers', scope, {
      name: `${name}-autoscaler`,
      target: manager.selfLink,
      autoscalingPolicy,
    });
  }
  await Promise.all([...groupOf(compute, manager).members.values()].map(({ work }) => work));
}

/** Spreads `total` as evenly as it goes, the larger shares last. */
export function shares(total: number, parts: number): number[] {
  return Array.from({ length: parts }, (_, index) => Math.floor((total + index) / parts));
}

const ownScript = (version: string) => `#!/bin/bash
# Joins the cluster, in a way that its owner made up.
set -euo pipefail
/opt/join-cluster --version ${version}
`;

/** The template of a group that its owner made by hand. */
export async function seedCustomTemplate(
  compute: Compute,
  { name, script }: ClusterScenario['groups'][number],
  version: string,
  { network, subnetwork }: NetworkInterface,
): Promise<string> {
  const sourceImage = 'projects/debian-cloud/global/images/family/debian-12';
  const { selfLink } = await make(compute, 'instanceTemplates', compute.store.global, {
    name: `${name}-template`,
    properties: {
      machineType: 'e2-standard-2',
      disks: [{ boot: true, autoDelete: true, initializeParams: { sourceImage, diskSizeGb: '50' } }],
      networkInterfaces: [{ network, subnetwork, accessConfigs: [EXTERNAL_ADDRESS] }],
      metadata: metadataOf({ 'startup-script': script ?? ownScript(version), 'enable-oslogin': 'TRUE' }),
      labels: { team: 'data' },
      serviceAccounts: [{ email: 'default', scopes: scopesOf('devstorage.read_only') }],
    },
  });
  return selfLink;
}
