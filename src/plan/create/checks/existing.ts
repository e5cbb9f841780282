import type { Finding } from '../../../core/findings.ts';
import { listed } from '../../../core/words.ts';
import { locate, nameOf } from '../../../gce/paths.ts';
import type { Address } from '../../../gce/resources.ts';
import { error } from '../../checks/facts.ts';
import type { Session } from '../../session.ts';
import { recordOf } from '../observe.ts';
import type { CreatePlan } from '../plan.ts';

// A cluster that is there is never taken for a new one, and never reshaped.

export function checkRemains({ spec }: Session, plan: CreatePlan): Finding[] {
  const { site, live, missing } = plan;
  const unfinished = site.masterRecord.unfinished();
  if (unfinished) return [error('unfinished', `${unfinished.what} is unfinished.`, unfinished.remedy)];
  if (site.stored?.phase === 'deleting') {
    return [
      error('unfinished', `Cluster ${spec.name} is half deleted.`, 'Finish with `kuberoll down` first.'),
    ];
  }
  if (!live) return [];

  const home = `gs://${live.record.bucket}/${live.record.prefix}`;
  if (home !== site.bucket.location) {
    const message = `The cluster's secrets are in ${home}, not in ${site.bucket.location}.`;
    return [error('state', message, 'Pass the --state that it was made with.')];
  }
  const lost = missing.objects.filter((name) => name.startsWith('pki/'));
  const message = `${home} lacks ${listed(lost, 8)}, and new ones would not be this cluster's.`;
  const remedy = 'Copy them back from /etc/kubernetes/pki on a master, or recover them in Cloud Storage.';
  return [...(lost.length > 0 ? [error('lost-secrets', message, remedy)] : []), ...checkAddresses(plan)];
}

/** The masters' template lists their addresses, and so do their certificates. */
function checkAddresses({ site, live, seats }: CreatePlan): Finding[] {
  const known = live?.record.controlPlane?.addresses ?? [];
  return seats
    .filter(({ internal }) => !known.includes(site.inventory.find<Address>(internal)?.address ?? ''))
    .map(({ internal }) =>
      error(
        'lost-address',
        `The address ${nameOf(internal)} is no longer reserved as it was.`,
        `Reserve it again under that name. The masters' addresses are ${listed(known)}.`,
      ),
    );
}

export function checkFixed({ spec }: Session, { layout, live, masters, pools }: CreatePlan): Finding[] {
  const { network } = spec;
  const settings: [key: string, given: unknown, actual: string | number | boolean][] = [
    ['masters.count', spec.masters.count, layout.masterCount],
    ['network.private', network.private, layout.isPrivate],
    ['network.name', network.name, nameOf(layout.network)],
    ['network.project', network.project, locate(layout.network).project],
    ['network.subnet', network.subnet, nameOf(layout.subnet)],
    ['network.nodeRange', network.nodeRange, layout.nodeRange],
    ['network.podRange', network.podRange, layout.podRange],
    ['network.serviceRange', network.serviceRange, layout.serviceRange],
    ['network.dnsDomain', network.dnsDomain, layout.dnsDomain],
  ];
  const holder = live ? 'the cluster' : `subnet ${nameOf(layout.subnet)}`;
  const clashes = settings
    .filter(([, given, actual]) => given !== undefined && given !== actual)
    .map(([key, given, actual]) =>
      error(
        'fixed',
        `${key} is ${String(given)}, but ${holder} has ${actual}, and that cannot be changed.`,
        'Put the setting back, or make a new cluster.',
      ),
    );
  const newNames = (network.apiNames ?? []).filter(
    (name) => live && !live.record.controlPlane?.names.includes(name),
  );
  const outdated = [masters, ...pools].filter(({ subject, running }) => {
    const { machineType } = subject.pool ?? spec.masters;
    return (
      running && recordOf(running.properties) && machineType && machineType !== running.properties.machineType
    );
  });
  return [
    ...clashes,
    ...newNames.map((name) =>
      error(
        'fixed',
        `The API's certificate was not made for ${name}.`,
        'Add it under kubeadm.cluster.apiServer.certSANs instead, and run `kuberoll upgrade -M`.',
      ),
    ),
    ...outdated.map(({ running }): Finding => ({
      severity: 'warning',
      code: 'not-applied',
      message: `${running?.name} has another machine type than the spec, and \`up\` replaces no machine.`,
      remedy: 'Run `kuberoll upgrade`.',
    })),
  ];
}

export function checkMastersRun(_: Session, { site }: CreatePlan): Finding[] {
  return site.masters
    .filter(({ status }) => status === 'TERMINATED' || status === 'SUSPENDED')
    .map(({ name, zone, status }) => {
      const command = `gcloud compute instances ${status === 'SUSPENDED' ? 'resume' : 'start'} ${name} --zone ${nameOf(zone)}`;
      return error('master-stopped', `${name} is ${status}.`, `Run \`${command}\`.`);
    });
}
