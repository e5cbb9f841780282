import { scopeUrl } from '../../config/sections/infrastructure.ts';
import { unique } from '../../core/collections.ts';
import { orFailure, unless } from '../../core/errors.ts';
import { error, type Finding, warning } from '../../core/findings.ts';
import { accountEmail } from '../../gce/accounts.ts';
import { ownAccount } from '../../gce/names.ts';
import type { Binding } from '../../gce/policy.ts';
import { policyFor } from '../../infrastructure/access.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import type { Reader } from '../../session/session.ts';
import { isProjectWide } from '../../state/sharing.ts';

// Whoever reads `pki/` is the cluster's administrator, and a node must never be.

const READS_OBJECTS =
  /^roles\/storage\.(admin|object(Admin|User|Viewer)|legacyObject(Owner|Reader)|legacyBucketOwner)$/;
const READING_SCOPES = ['storage-ro', 'storage-rw', 'storage-full', 'cloud-platform'].map(scopeUrl);

export async function checkBucket(plan: CreatePlan, reader: Reader): Promise<Finding[]> {
  const later = await Promise.all([checkNodesKeptOut(reader, plan), checkCallerKeptIn(reader, plan)]);
  return [
    ...checkSharedAccounts(plan),
    ...checkAccounts(reader, plan),
    ...checkSettings(plan),
    ...later.flat(),
  ];
}

function checkAccounts({ spec }: Reader, { existing, access, pools }: CreatePlan): Finding[] {
  const { master, node } = access.emails;
  const known = [...existing.accounts, ...access.accounts].map(({ email }) => email);
  const chosen = [spec.masters, ...spec.nodePools].flatMap(({ serviceAccount }) => serviceAccount ?? []);
  const absent = unique(chosen).filter(
    (email) => email.endsWith(accountEmail(spec.project, '')) && !known.includes(email),
  );
  const isBlind = (scopes: string[] = []) => !scopes.some((scope) => READING_SCOPES.includes(scope));
  const needsBucket = Boolean(spec.registry?.ca ?? spec.registry?.username);
  return [
    ...absent.map((email) =>
      error(
        'service-account',
        `There is no service account ${email}.`,
        'Make it, or leave `serviceAccount` out.',
      ),
    ),
    ...master
      .filter((email) => node.includes(email))
      .map((email) =>
        error(
          'service-account',
          `Masters and nodes would both be ${email}, so a node could read the cluster's keys.`,
          'Give them different accounts, or leave `serviceAccount` out.',
        ),
      ),
    ...pools
      .filter(
        ({ running, wanted }) =>
          needsBucket && wanted !== running?.properties && isBlind(wanted.serviceAccounts?.[0]?.scopes),
      )
      .map(({ subject }) =>
        error(
          'scopes',
          `Pool ${subject.pool?.name} could not read the registry's credentials.`,
          'Add storage-ro to its scopes.',
        ),
      ),
  ];
}

/** The masters' grant goes to every VM that runs as their account, in this cluster or another. */
function checkSharedAccounts({ existing, access }: CreatePlan): Finding[] {
  const holders = (existing.sharing?.bindings ?? [])
    .filter(({ condition }) => condition?.expression.includes('/pki/'))
    .flatMap(({ members }) => members);
  const messages = [
    ...access.emails.master
      .filter((email) => email.endsWith('-compute@developer.gserviceaccount.com'))
      .map((email) => `Masters would be ${email}, so the project's other VMs could read the keys.`),
    ...access.emails.node
      .filter((email) => holders.includes(`serviceAccount:${email}`))
      .map((email) => `Nodes would be ${email}, which can read a cluster's keys.`),
  ];
  return messages.map((message) =>
    error('bucket-access', message, 'Name another `serviceAccount`, or leave it out.'),
  );
}

function checkSettings({ existing: { sharing, bucket }, access }: CreatePlan): Finding[] {
  const name = bucket.place.bucket;
  if (sharing && !sharing.isUniform) {
    const remedy = `Run \`gcloud storage buckets update gs://${name} --uniform-bucket-level-access\`, or name another with --state.`;
    return [error('bucket', `Bucket ${name} cannot grant access folder by folder.`, remedy)];
  }
  if (access.seals || !sharing?.bindings.some(({ members }) => members.some(isProjectWide))) return [];
  const message = `The project's editors and viewers can read bucket ${name}, and so the cluster's keys.`;
  return [
    warning(
      'bucket-access',
      message,
      'The default VM account is an editor. Remove those bindings, or let kuberoll make its own bucket.',
    ),
  ];
}

/** Only for accounts that the user named: ours have no role in the project. */
async function checkNodesKeptOut(reader: Reader, { existing, access }: CreatePlan): Promise<Finding[]> {
  const emails = access.emails.node.filter((email) => email !== ownAccount(reader.spec, 'node'));
  if (emails.length === 0) return [];
  const project = await unless(['forbidden'], reader.iam.bindings(reader.spec.project));
  if (!project) {
    const message = `Could not check that ${emails.join(' and ')} cannot read the cluster's keys.`;
    return [warning('bucket-access', message, 'That takes resourcemanager.projects.getIamPolicy.')];
  }
  const bucket = policyFor(access, existing.bucket.place, existing.sharing?.bindings ?? []);
  return emails.flatMap((email) => {
    const basic = rolesOf(project, [`serviceAccount:${email}`]).flatMap(
      (role) => /^roles\/(owner|editor|viewer)$/.exec(role)?.[1] ?? [],
    );
    const groups = basic.map(
      (role) => `project${role.replace(/^./, (first) => first.toUpperCase())}:${reader.spec.project}`,
    );
    const held = rolesOf([...project, ...bucket], [`serviceAccount:${email}`, ...groups]);
    const role = held.find((one) => one === 'roles/owner' || READS_OBJECTS.test(one));
    const remedy = 'Take that role away, or leave `serviceAccount` out.';
    if (role)
      return error('bucket-access', `Nodes run as ${email}, whose ${role} reads the cluster's keys.`, remedy);
    const message = `Nodes run as ${email}, an editor of the project. Only their scopes keep them from the masters.`;
    return basic.includes('editor') ? warning('bucket-access', message, remedy) : [];
  });
}

function rolesOf(bindings: Binding[], identities: string[]): string[] {
  return bindings
    .filter(({ members, condition }) => !condition && members.some((member) => identities.includes(member)))
    .map(({ role }) => role);
}

/** A mere editor would make the bucket, and then be shut out of it with all the others. */
async function checkCallerKeptIn(reader: Reader, { existing, access }: CreatePlan): Promise<Finding[]> {
  const isOpen = existing.sharing?.bindings.some(({ members }) => members.some(isProjectWide)) ?? true;
  if (!access.seals || !isOpen) return [];
  const ofAnOwner = 'resourcemanager.projects.setIamPolicy';
  const lacking = await orFailure(
    reader.projects.lacking(reader.spec.project, [
      ofAnOwner,
      'storage.buckets.setIamPolicy',
      'storage.objects.get',
    ]),
  );
  if (!Array.isArray(lacking) || !lacking.includes(ofAnOwner) || lacking.length === 1) return [];
  const message = `Bucket ${existing.bucket.place.bucket} will be closed to the project's editors, and so to you.`;
  return [
    error('permissions', message, `Ask an owner for roles/storage.admin on project ${reader.spec.project}.`),
  ];
}
