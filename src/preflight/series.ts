import type { Cluster } from '../cluster/cluster.ts';
import { unique, when } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { inZone, nameOf, regionOf } from '../gce/paths.ts';
import { isArm, refusesDisk, type Series, seriesName, seriesOf } from '../gce/series.ts';
import { attachedBootDisk, type Disk, type InstanceProperties, type MachineType } from '../gce/types.ts';
import { keyToGive } from '../machine/body.ts';
import { objectionsTo } from '../machine/suitability.ts';
import { type Check, findEach, type Impact, type NewMachines } from './impact.ts';

/** Compute Engine accepts any template, and refuses only the VM: for a master, after the old one is deleted. */
export const checkSeries: Check = (impact, cluster) =>
  findEach(impact.creates.map(withPrecedent), (machines) =>
    findEach(machines.zones, async (zone) => {
      const machine = await cluster.machineType(zone, machines.properties.machineType);
      if (!machine) return [];
      const series = seriesOf(machine.name);
      const lacking = [
        ...(await notOffered(cluster, zone, machines)),
        ...(await lackingPlatform(cluster, zone, machines)),
      ];
      if (!series) return [...unknownSeries(machines, machine), ...lacking];
      return [
        ...(await unsuitable(cluster, zone, machines, series, machine)),
        ...(await unattachable(cluster, keptDisks(impact, machines), machines, series)),
        ...lacking,
      ];
    }),
  );

/** A group that only grows makes VMs like those that it has. */
const withPrecedent = (machines: NewMachines): NewMachines =>
  machines.group && !machines.setsTemplate ? { replaces: machines.properties, ...machines } : machines;

const changesSeries = ({ properties, replaces }: NewMachines) =>
  seriesName(properties.machineType) !== seriesName(replaces?.machineType ?? '');

/** What VMs of this series have already is taken to work, since Google lifts such limits. */
async function unsuitable(
  cluster: Cluster,
  zone: string,
  machines: NewMachines,
  series: Series,
  machine: MachineType,
) {
  const { name, properties, replaces } = machines;
  const former =
    replaces && !changesSeries(machines) && (await cluster.machineType(zone, replaces.machineType));
  const proven = former ? objectionsTo(replaces, series, former).map(({ problem }) => problem) : [];
  return objectionsTo(properties, series, machine)
    .filter(({ problem }) => !proven.includes(problem))
    .map(({ problem, remedy }) => error('machine-series', `${name}: ${machine.name} ${problem}.`, remedy));
}

function unknownSeries(machines: NewMachines, { name, architecture }: MachineType): Finding[] {
  if (!changesSeries(machines)) return [];
  const series = `kuberoll does not know the machine series of ${name}`;
  if (architecture && (architecture === 'ARM64') !== isArm(name) && !machines.boot.isCustom) {
    const message = `${series}, and would install programs that are not for ${architecture}.`;
    return [error('machine-series', message, 'Choose another series, or a newer kuberoll.')];
  }
  const message = `${series}, so it has not checked that the disks, GPUs and interfaces suit it.`;
  return [warning('machine-series', message, 'Try it on a small pool before the masters.')];
}

/** The paths of the disks that a master brings along. */
function keptDisks({ infrastructure }: Impact, { name, properties }: NewMachines): string[] {
  const slot = infrastructure?.slots.find(({ vm }) => nameOf(vm) === name);
  const attached = 'name' in properties ? (properties.disks ?? []) : [];
  return slot ? [slot.disk] : attached.flatMap(({ source }) => source ?? []);
}

async function unattachable({ compute }: Cluster, paths: string[], machines: NewMachines, series: Series) {
  const machineType = nameOf(machines.properties.machineType);
  return findEach(changesSeries(machines) ? paths : [], async (path) => {
    const type = nameOf((await compute.find<Disk>(path))?.type ?? '');
    const message = `${machines.name} keeps ${nameOf(path)}, a ${type} disk, which ${machineType} cannot attach.`;
    const remedy = `Choose a series that takes ${type}, such as C3. A disk's type cannot be changed.`;
    return when(refusesDisk(series, type), error('machine-series', message, remedy));
  });
}

const diskTypesOf = (vm?: InstanceProperties) =>
  unique(vm?.disks?.flatMap(({ initializeParams }) => initializeParams?.diskType ?? []).map(nameOf) ?? []);

/** Not every zone has every disk type and GPU. Nothing is said of what we may not read. */
async function notOffered({ compute, spec }: Cluster, zone: string, { properties, replaces }: NewMachines) {
  const lookUp = <T>(collection: string, name: string) =>
    unless(
      ['forbidden', 'rejected'],
      compute.find<T>(inZone(spec.project, zone, collection, name)).then((found) => ({ found })),
    );
  const see = (command: string) => `See \`gcloud compute ${command} list --filter zone:${zone}\`.`;
  const diskTypes = diskTypesOf(properties).filter((type) => !diskTypesOf(replaces).includes(type));
  const gpus = (properties.guestAccelerators ?? []).filter(
    (gpu) =>
      !replaces?.guestAccelerators?.some(
        (old) => old.acceleratorType === gpu.acceleratorType && old.acceleratorCount === gpu.acceleratorCount,
      ),
  );
  return [
    ...(await findEach(diskTypes, async (type) => {
      const answer = await lookUp('diskTypes', type);
      const message = `Zone ${zone} has no disk type ${type}.`;
      return when(answer && !answer.found, error('machine-type', message, see('disk-types')));
    })),
    ...(await findEach(gpus, async ({ acceleratorType, acceleratorCount }) => {
      const type = nameOf(acceleratorType);
      const answer = await lookUp<{ maximumCardsPerInstance?: number }>('acceleratorTypes', type);
      const most = answer?.found?.maximumCardsPerInstance ?? Infinity;
      const message = answer?.found
        ? `A VM in ${zone} takes at most ${counted(most, 'GPU')} of type ${type}.`
        : `Zone ${zone} has no accelerator type ${type}.`;
      const isLacking = answer && (!answer.found || acceleratorCount > most);
      return when(isLacking, error('machine-type', message, see('accelerator-types')));
    })),
  ];
}

async function lackingPlatform(
  { compute, spec }: Cluster,
  zone: string,
  { properties, replaces }: NewMachines,
) {
  const { minCpuPlatform: wanted } = properties;
  if (!wanted || wanted === replaces?.minCpuPlatform) return [];
  const path = inZone(spec.project, zone);
  const { availableCpuPlatforms: offered } =
    (await unless(['forbidden'], compute.find<{ availableCpuPlatforms?: string[] }>(path))) ?? {};
  if (!offered || ['Automatic', ...offered].some((name) => name.toLowerCase() === wanted.toLowerCase()))
    return [];
  const remedy = `Set \`minCpuPlatform\` to one of those that it has: ${listed(offered, Infinity)}.`;
  return [error('machine-type', `Zone ${zone} has no CPU platform ${wanted}.`, remedy)];
}

const keyOf = (disk?: Pick<Disk, 'diskEncryptionKey'>) => keyToGive(disk?.diskEncryptionKey)?.kmsKeyName;

/** A regional key serves its own region alone, and a disk keeps the key that it was made with. */
export const checkDiskKeys: Check = (impact, { compute }) =>
  findEach(impact.creates, async (machines) => {
    const { name, zones, properties, replaces } = machines;
    const [key, former] = [properties, replaces].map((vm) => keyOf(attachedBootDisk(vm)));
    if (!key || key === former) return [];
    const [location = '', region] = [key.split('/')[3], regionOf(zones[0] ?? '')];
    if (/^[a-z]+-[a-z]+\d+$/.test(location) && location !== region) {
      const message = `The disks of ${name} are in ${region}, and their key is in ${location}.`;
      return [error('disk-key', message, `Set \`diskKmsKey\` to a key in ${region}, or to a global one.`)];
    }
    return findEach(keptDisks(impact, machines), async (path) => {
      const disk = await compute.find<Disk>(path);
      const message = `${nameOf(path)} was not made with the masters' \`diskKmsKey\`, and a disk's key cannot be changed.`;
      const remedy = "Only the boot disk gets the key. To encrypt etcd's data with it, make a new cluster.";
      return when(disk && keyOf(disk) !== key, warning('disk-key', message, remedy));
    });
  });
