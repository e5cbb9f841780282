import type { Spec } from '../../config/spec.ts';
import { unique } from '../../core/collections.ts';
import { error, type Finding, warning } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import { locate, nameOf } from '../../gce/paths.ts';
import type { Address } from '../../gce/resources.ts';
import { publicAddress } from '../../infrastructure/masters.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import type { Reader } from '../../session/session.ts';

// A cluster that is there is never taken for a new one, and never reshaped.

export function checkRemains(plan: CreatePlan, { spec }: Reader): Finding[] {
  const { existing, live, missing } = plan;
  if (!live) return [];

  const home = `gs://${live.record.bucket}/${live.record.prefix}`;
  if (home !== existing.bucket.location) {
    const message = `The cluster's secrets are in ${home}, not in ${existing.bucket.location}.`;
    return [error('state', message, 'Pass the --state that it was made with.')];
  }
  const lost = missing.objects.filter((name) => name.startsWith('pki/'));
  const message = `${home} lacks ${listed(lost, 8)}, and new ones would not be this cluster's.`;
  const remedy = 'Copy them back from /etc/kubernetes/pki on a master, or recover them in Cloud Storage.';
  return [
    ...(lost.length > 0 ? [error('lost-secrets', message, remedy)] : []),
    ...checkAddresses(plan, spec),
  ];
}

/** The masters' template lists their addresses, and so do their certificates. */
function checkAddresses({ existing, live, foundation, isGrowing, slots }: CreatePlan, spec: Spec): Finding[] {
  const { addresses = [], names = [] } = live?.record.controlPlane ?? {};
  const known = unique([...addresses, ...names, live?.record.endpoint ?? '']);
  const remedy = `Reserve it again under that name, as one of ${listed(known, 10)}. An external address that was released cannot be had back.`;
  return foundation
    .filter(({ path }) => locate(path).collection === 'addresses')
    .filter(({ path }) => !isGrowing || path === slots[0]?.internal || path === publicAddress(spec))
    .filter(({ path }) => !known.includes(existing.inventory.find<Address>(path)?.address ?? 'none'))
    .map(({ path }) =>
      error('lost-address', `The address ${nameOf(path)} is no longer reserved as it was.`, remedy),
    );
}

export function checkFixed({ layout, live, isExact }: CreatePlan, { spec }: Reader): Finding[] {
  const { network } = spec;
  const settings: [key: string, given: unknown, actual: string | number | boolean][] = [
    ['masters.count', spec.masters.count, layout.masterCount],
    ['network.private', network.private, layout.isPrivate],
    ['network.name', network.name, nameOf(layout.network)],
    ['network.project', network.project, locate(layout.network).project],
    ['network.subnet', network.subnet, nameOf(layout.subnet)],
    ['network.nodeRange', network.nodeRange, layout.nodeRange],
    ['network.podRange', network.podRange, layout.podRange],
    ['network.podRangeName', network.podRangeName, layout.podRangeName],
    ['network.serviceRange', network.serviceRange, layout.serviceRange],
    ['network.dnsDomain', network.dnsDomain, layout.dnsDomain],
  ];
  const holder = live ? 'the cluster' : `subnet ${nameOf(layout.subnet)}`;
  const clashes = settings
    .filter(([, given, actual]) => given !== undefined && given !== actual)
    .map(([key, given, actual]) =>
      key === 'masters.count' && actual === 1
        ? error(
            'fixed',
            `${key} is ${String(given)}, but the cluster has one master.`,
            '`kuberoll apply` takes one master that is running to three.',
          )
        : (key === 'network.podRangeName' && !isExact ? warning : error)(
            'fixed',
            `${key} is ${String(given)}, but ${holder} has ${actual}, and that cannot be changed.`,
            'Put the setting back, or make a new cluster.',
          ),
    );
  const newNames = (network.apiNames ?? []).filter(
    (name) => live && !isExact && !live.record.controlPlane?.names.includes(name),
  );
  return [
    ...clashes,
    ...newNames.map((name) =>
      error(
        'fixed',
        `The API's certificate was not made for ${name}.`,
        '`kuberoll apply` replaces the masters with ones that have it.',
      ),
    ),
  ];
}

export function checkMasterSlots({ existing, live, slots }: CreatePlan, { spec }: Reader): Finding[] {
  const { zones = [spec.zone] } = spec.masters;
  const isBlank = live && slots.every(({ disk }) => !existing.inventory.find(disk));
  if (isBlank) {
    const message = 'No data disk is left, so the masters will come up empty and refuse to start.';
    return [warning('lost-data', message, 'Once they are made, run `kuberoll etcd restore`.')];
  }
  // After a zone has run out of machines, the user names another, and the disk is still in the first.
  return slots
    .filter(({ zone }) => !live && !zones.includes(zone))
    .map(({ disk, zone }) =>
      error(
        'zone',
        `An earlier run left ${nameOf(disk)} in ${zone}, where no master is to be.`,
        'No master has used it. Run `kuberoll down` first.',
      ),
    );
}

/** The stored spec has no scripts and no passwords, so it cannot stand in for the file in a new template. */
export function checkSources({ existing, masters, pools }: CreatePlan, { spec }: Reader): Finding[] {
  const { unstored = [] } = existing.stored.content ?? {};
  if (spec.file || unstored.length === 0 || [masters, ...pools].every(({ running }) => running)) return [];
  const message = `This cluster was described with ${listed(unstored)}, which only its cluster file has.`;
  return [error('needs-file', message, 'Pass that file with --config.')];
}

export function checkMastersRun({ existing }: CreatePlan): Finding[] {
  return existing.masters
    .filter(({ status }) => status === 'TERMINATED' || status === 'SUSPENDED')
    .map(({ name, zone, status }) => {
      const command = `gcloud compute instances ${status === 'SUSPENDED' ? 'resume' : 'start'} ${name} --zone ${nameOf(zone)}`;
      return error('master-stopped', `${name} is ${status}.`, `Run \`${command}\`.`);
    });
}
