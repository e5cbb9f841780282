import { mergePatch } from '../../google/api.ts';
import { badRequest, invalid } from '../../google/errors.ts';
import { isRegion, nameOf, scopeOf } from '../links.ts';
import { isPreemptible } from '../rules.ts';
import type { Compute, Group } from '../state.ts';
import { newFingerprint, type Store } from '../store.ts';
import type { Given, GroupManager, Template } from '../types.ts';
import { isAutoscaled, isStateful, redistributes } from './sizing.ts';

type Versions = Pick<GroupManager, 'versions' | 'instanceTemplate'>;

/** `versions` overrides `instanceTemplate`, and replies carry both. */
function versionsOf(store: Store, given: Partial<GroupManager>): Versions {
  const listed = given.versions?.length ? given.versions : [{ instanceTemplate: given.instanceTemplate }];
  const versions: Versions['versions'] = listed.map((version) => ({
    ...version,
    instanceTemplate: store.follow('instanceTemplates', version.instanceTemplate, 'resource.instanceTemplate')
      .selfLink,
  }));
  // Replies give the main version a calculated size, which may be sent back.
  const isMain = ({ targetSize }: (typeof versions)[number]) =>
    (targetSize?.fixed ?? targetSize?.percent) === undefined;
  const [main, ...others] = versions.filter(isMain);
  if (!main || others.length > 0 || versions.length > 2) {
    throw invalid(
      'resource.versions',
      '',
      'There are at most two versions, and exactly one has no target size.',
    );
  }
  delete main.targetSize;
  return { versions, instanceTemplate: main.instanceTemplate };
}

export function newManager({ store }: Compute, scope: string, given: Given<GroupManager>) {
  const { baseInstanceName = given.name } = given;
  if (!/^[a-z][-a-z0-9]{0,57}$/.test(baseInstanceName)) {
    throw invalid(
      'resource.baseInstanceName',
      baseInstanceName,
      "Must be a match of regex '[a-z][-a-z0-9]{0,57}'",
    );
  }
  const zones = isRegion(scope) ? zonesOf(store, scope, given) : undefined;
  if (!zones && given.distributionPolicy)
    throw badRequest('Only a regional group has a distribution policy.');
  const spread = { fixed: zones?.length ?? 1, calculated: zones?.length ?? 1 };
  const defaults = {
    listManagedInstancesResults: 'PAGELESS',
    targetStoppedSize: 0,
    targetSuspendedSize: 0,
    standbyPolicy: { mode: 'MANUAL' },
    instanceLifecyclePolicy: { forceUpdateOnRepair: 'NO', defaultActionOnFailure: 'REPAIR' },
    distributionPolicy: zones && { targetShape: 'EVEN' },
    updatePolicy: {
      type: 'OPPORTUNISTIC',
      minimalAction: 'REPLACE',
      replacementMethod: 'SUBSTITUTE',
      maxSurge: spread,
      maxUnavailable: spread,
      instanceRedistributionType: zones && 'PROACTIVE',
    },
  };
  return {
    ...mergePatch(mergePatch(defaults, given), zones ? { distributionPolicy: { zones } } : {}),
    ...versionsOf(store, given),
    name: given.name,
    baseInstanceName,
    targetSize: 0,
    instanceGroup: `${scope}/instanceGroups/${given.name}`,
    fingerprint: newFingerprint(),
  };
}

function zonesOf(store: Store, region: string, { distributionPolicy }: Given<GroupManager>) {
  const { zones: all } = store.need('regions', region);
  const zones = distributionPolicy?.zones?.map(({ zone }) => store.zone(nameOf(zone))) ?? all.slice(0, 3);
  const stray = zones.find((zone) => !all.includes(zone));
  if (stray) throw invalid('resource.distributionPolicy.zones', stray, 'The zone is not in the region.');
  return zones.map((zone) => ({ zone }));
}

/** The manager as `patch` would leave it. */
export function patched(
  { store }: Compute,
  manager: GroupManager,
  patch: Partial<GroupManager>,
): GroupManager {
  const { id, name, selfLink, zone, region, targetSize } = manager;
  // A patch that names only a template leaves `versions` as they were, and those override it,
  // unless there is just the one version, which follows the template.
  const kept = manager.versions.length > 1 ? manager.versions : undefined;
  const versions =
    patch.instanceTemplate || patch.versions ? versionsOf(store, { versions: kept, ...patch }) : {};
  const fixed = { id, name, selfLink, zone, region, targetSize, fingerprint: newFingerprint() };
  const next = { ...mergePatch(manager, patch), ...versions, ...fixed };
  const networkOf = (link: string) => {
    const { network, subnetwork } =
      store.need('instanceTemplates', link).properties.networkInterfaces?.[0] ?? {};
    return subnetwork && nameOf(subnetwork) !== nameOf(network ?? '') ? subnetwork : network;
  };
  if (
    next.versions.some(
      ({ instanceTemplate }) => networkOf(instanceTemplate) !== networkOf(manager.instanceTemplate),
    )
  ) {
    throw invalid(
      'resource.instanceTemplate',
      next.instanceTemplate,
      "The template must keep the group's network and subnetwork.",
    );
  }
  return next;
}

/** `stateful` is for a group that is about to become so. */
export function checkGroup(compute: Compute, group: Group, stateful = isStateful(group)): void {
  const { updatePolicy, versions, selfLink } = group.manager;
  if (!isRegion(scopeOf(selfLink)) && updatePolicy.instanceRedistributionType) {
    throw invalid(
      'resource.updatePolicy.instanceRedistributionType',
      updatePolicy.instanceRedistributionType,
      'Only a regional group redistributes instances.',
    );
  }
  for (const { instanceTemplate } of versions)
    checkTemplate(group, compute.store.need('instanceTemplates', instanceTemplate));
  if (!stateful) return;
  if (redistributes(group))
    throw badRequest('A stateful regional group must have instance redistribution type NONE.');
  if (isAutoscaled(compute, group)) throw badRequest('A stateful group cannot be autoscaled.');
  if (updatePolicy.type === 'PROACTIVE' && updatePolicy.replacementMethod !== 'RECREATE') {
    throw badRequest('A stateful group can be updated proactively only with replacement method RECREATE.');
  }
}

function checkTemplate({ manager }: Group, { name, properties }: Template): void {
  if (properties.scheduling?.instanceTerminationAction === 'DELETE' && isPreemptible(properties))
    throw badRequest('Spot VMs with termination action DELETE cannot be used with managed instance groups.');
  const devices = properties.disks?.map(({ deviceName }) => deviceName) ?? [];
  const missing = Object.keys(manager.statefulPolicy?.preservedState?.disks ?? {}).find(
    (device) => !devices.includes(device),
  );
  if (missing) throw badRequest(`Template '${name}' does not define the stateful disk '${missing}'.`);
}
