import { bootOf } from '../boot/boot.ts';
import type { BootRecord } from '../boot/new-cluster.ts';
import type { SpecOptions } from '../config/spec.ts';
import { parseDuration } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { Inventory } from '../infrastructure/inventory.ts';
import {
  A_YEAR,
  authorityOf,
  entryFor,
  isPrimary,
  issueAdmin,
  type KubeconfigResult,
} from '../infrastructure/kubeconfig.ts';
import { saveEntry, withEntry } from '../kube/entries.ts';
import { formatKubeconfig } from '../kube/kubeconfig-file.ts';
import { openCluster } from '../run/open.ts';
import type { Session } from '../session/session.ts';

export interface KubeconfigOptions extends Pick<SpecOptions, 'config' | 'state' | 'context'> {
  /** Return a kubeconfig of its own, and change no file. */
  print?: boolean;
  /** Use the address inside the VPC. */
  internal?: boolean;
  /** How long the new certificate lasts, such as `8h`. Default: a year. */
  validFor?: string;
}

/** Gives the caller a new admin certificate, signed by the CA in the cluster's bucket. */
export async function kubeconfig(options: KubeconfigOptions, runtime: Runtime): Promise<KubeconfigResult> {
  const validMs = options.validFor === undefined ? A_YEAR : parseDuration(options.validFor);
  if (!validMs) throw failure('bad-flags', '--valid-for must be a duration with a unit, such as 8h or 30d.');
  const session = await openCluster('kubeconfig', options, runtime);
  const record = await findRecord(session);
  const authority = await authorityOf(session, record);
  const entry = {
    ...(await entryFor(session, record, authority, options.internal)),
    client: await issueAdmin(session, authority, validMs),
  };
  const { name: context, server } = entry;
  if (options.print)
    return {
      context,
      server,
      text: formatKubeconfig({ ...withEntry({}, entry), 'current-context': context }),
    };
  return { context, server, file: await saveEntry(session, { ...entry, moves: true }, isPrimary(session)) };
}

/** From a template, which is there even while a master's VM is not. */
async function findRecord(session: Session): Promise<BootRecord> {
  const { spec } = session;
  const templates = (await Inventory.take(session, ['instanceTemplates'])).all('instanceTemplates');
  const records = templates
    .filter((template) => isOwnedBy(spec, template))
    .map(({ properties }) => bootOf(properties).record);
  const record = records.findLast((one) => one?.role === 'master');
  if (record) return record;
  throw failure(
    'no-cluster',
    `Project ${spec.project} has no cluster ${spec.name} that \`kuberoll up\` made.`,
    'Check `project` and `name`. A cluster of the original kube-up has only the kubeconfig that it wrote.',
  );
}
