import { up, type UpOptions, type UpResult } from '../../commands/up.ts';
import { SECOND } from '../../core/duration.ts';
import { hasCode } from '../../core/errors.ts';
import { counted, listed } from '../../core/words.ts';
import { EXIT, type Host, type HostOptions, inTerminal } from '../host.ts';
import { fold } from '../style.ts';
import { changeTable, countIn } from './view.ts';

export type UpFlags = UpOptions & HostOptions;

export function upCommand(flags: UpFlags): Promise<void> {
  return inTerminal(flags, async (host) =>
    (await run(flags, host)).status === 'partial' ? EXIT.partial : EXIT.done,
  );
}

/** `cluster/kube-up.sh`. As in the original, a degraded cluster is exit 0, and an API that never answers is exit 2. */
export async function upScript(version?: string): Promise<void> {
  let apiTimedOut = false;
  await inTerminal({ yes: true }, async (host) => {
    const seconds = countIn(host.env, 'KUBE_CLUSTER_INITIALIZATION_TIMEOUT');
    const options = {
      version: version ?? (host.env.KUBE_VERSION || undefined),
      apiTimeoutMs: seconds && seconds * SECOND,
    };
    await run(options, { ...host, script: 'kube-up.sh' }).catch((error: unknown) => {
      apiTimedOut = hasCode(error, 'api-timeout');
      throw error;
    });
  });
  if (apiTimedOut) process.exitCode = 2;
}

async function run(flags: UpFlags, host: Host): Promise<UpResult> {
  const allowedNotReady = flags.allowedNotReady ?? countIn(host.env, 'ALLOWED_NOTREADY_NODES');
  const onPlan: UpOptions['onPlan'] = (changes) => {
    if (changes.length > 0 && !flags.json) host.print(changeTable(changes));
  };
  const result = await up({ ...flags, allowedNotReady, onPlan }, host);
  host.print(flags.json ? JSON.stringify({ ok: true, ...result }) : fold(process.stdout, summary(result)));
  return result;
}

function summary({
  name,
  version,
  changes,
  kubeconfig,
  masters = [],
  nodes = [],
  notReady = [],
}: UpResult): string {
  if (!kubeconfig)
    return changes.length > 0
      ? 'Nothing would stop this. Nothing was changed.'
      : `Cluster ${name} lacks nothing.`;
  const size = `${counted(masters.length, 'master')} and ${counted(nodes.length, 'node')}`;
  return [
    `Cluster ${name} is up at ${kubeconfig.server}: ${version}, ${size}.`,
    notReady.length > 0 ? `Not Ready: ${listed(notReady)}.` : 'All are Ready.',
    `Its context is ${kubeconfig.context}, in ${kubeconfig.file}.`,
  ].join('\n');
}
