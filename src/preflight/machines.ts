import { groupBy, sum, uniqueBy, when } from '../core/collections.ts';
import { error, type Finding, notice } from '../core/findings.ts';
import { grouped } from '../core/words.ts';
import { nameOf } from '../gce/paths.ts';
import { bootDiskOf, type InstanceProperties, type VmBody } from '../gce/types.ts';
import { dataDiskOf } from '../machine/body.ts';
import { IMAGE_REMEDY, objectionToImage } from '../machine/image.ts';
import { quotaLeft, quotaUse } from '../machine/quota.ts';
import { type Check, findEach, type NewMachines } from './impact.ts';

/** A type that such VMs run already is taken to be there: a regional group's zones need not all offer it. */
export const checkMachineTypes: Check = async ({ creates }, cluster) => {
  const changing = creates.filter(
    ({ properties, replaces }) => nameOf(properties.machineType) !== nameOf(replaces?.machineType ?? ''),
  );
  return findEach(changing, ({ zones, properties, boot }) =>
    findEach(zones, async (zone) => {
      const machine = await cluster.machineType(zone, properties.machineType);
      const objection = machine
        ? boot.objectionToMachine?.(machine)
        : `Zone ${zone} has no machine type ${nameOf(properties.machineType)}.`;
      const remedy = `Correct \`machineType\`, or the zone. See \`gcloud compute machine-types list --zones ${zone}\`.`;
      return objection ? [error('machine-type', objection, remedy)] : [];
    }),
  );
};

export const checkImages: Check = ({ creates }, cluster) =>
  findEach(distinct(creates), async ({ properties, boot }) => {
    const objection = await objectionToImage(cluster, properties, boot);
    return objection ? [error('image', objection, IMAGE_REMEDY)] : [];
  });

export const checkDownloads: Check = ({ creates }, cluster) =>
  findEach(
    distinct(creates.filter(({ count }) => count > 0)),
    async ({ boot, isRendered }) => (await boot.downloads?.(cluster, isRendered))?.findings ?? [],
  );

/** Larger machines or disks need quota to the end of a roll. Surge VMs are fitted to what is left when it is planned. */
export const checkQuotas: Check = async ({ creates, resources }, cluster) => {
  const ofMachines: [metric: string, amount: number][] = [];
  for (const { zones, count, properties, replaces } of creates) {
    const add = async (vm: InstanceProperties, times: number) => {
      for (const [metric, each] of Object.entries(await quotaUse(cluster, zones[0] ?? '', vm)))
        ofMachines.push([metric, each * times]);
    };
    await add(properties, count);
    if (replaces) await add(replaces, -count);
  }
  const quotas = await cluster.quotas();
  const needs = [...resources.flatMap(({ quota = {} }) => Object.entries(quota)), ...ofMachines];
  return findEach([...groupBy(needs, ([metric]) => metric)], async ([metric, some]): Promise<Finding[]> => {
    const [more, left] = [sum(some, ([, each]) => each), await quotaLeft(cluster, metric)];
    const need = `This needs ${grouped(more)} more of the ${metric} quota`;
    const isUnlisted =
      quotas.has('CPUS') && !quotas.has(metric) && ofMachines.some(([used]) => used === metric);
    if (more > 0 && isUnlisted) {
      const message = `${need}, which was not checked: Compute Engine's API does not report it.`;
      return [notice('quota', message, 'See it under IAM & Admin > Quotas.')];
    }
    const remedy = 'Ask for more under IAM & Admin > Quotas, or free some.';
    return when(more > left, error('quota', `${need}, which has ${grouped(left)} left.`, remedy));
  });
};

export const checkDeletionProtection: Check = ({ deletes }) =>
  deletes
    .filter(({ deletionProtection }) => deletionProtection)
    .map(({ name, zone }) => {
      const command = `gcloud compute instances update ${name} --zone ${nameOf(zone)} --no-deletion-protection`;
      return error(
        'deletion-protection',
        `${name} is protected against deletion.`,
        `If it is meant to go, run \`${command}\`.`,
      );
    });

/** A restore from disk snapshots makes the data disks again, so a stopped one may have deleted them. */
export const checkDataDisks: Check = ({ masters, restore }, { compute }) =>
  findEach<{ body: VmBody }>(
    masters?.due ?? (restore?.from === 'snapshot' ? restore.restore.masters : []),
    async ({ body }) => {
      const disk = dataDiskOf(body)?.source;
      if (disk && (await compute.find(disk))) return [];
      const message = `${body.name} has no data disk with the device name master-pd, so etcd's data would go with the VM.`;
      return [
        error('data-disk', message, 'If its disk is lost, run `kuberoll remove` and then `kuberoll up`.'),
      ];
    },
  );

const distinct = (creates: NewMachines[]) =>
  uniqueBy(creates, ({ properties: vm, boot }) =>
    JSON.stringify([
      nameOf(vm.machineType),
      bootDiskOf(vm)?.sourceImage,
      bootDiskOf(vm)?.diskSizeGb,
      vm.shieldedInstanceConfig,
      vm.networkInterfaces?.map(({ nicType }) => nicType),
      vm.metadata,
      boot.version,
    ]),
  );
