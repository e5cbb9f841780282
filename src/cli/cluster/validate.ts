import { SECOND } from '../../core/duration.ts';
import { counted, listed } from '../../core/words.ts';
import { validate, type ValidateOptions, type Validation } from '../../commands/validate.ts';
import { EXIT, type Host, type HostOptions, inTerminal } from '../host.ts';
import { table } from '../style.ts';
import { countIn } from './view.ts';

export type ValidateFlags = ValidateOptions & HostOptions;

const EXITS = { healthy: EXIT.done, degraded: EXIT.partial, unhealthy: EXIT.failed };

export function validateCommand(flags: ValidateFlags): Promise<void> {
  return inTerminal(flags, (host) => run(flags, host));
}

/** `cluster/validate-cluster.sh`, with the original's timeouts. */
export function validateScript(flags: ValidateFlags): Promise<void> {
  return inTerminal({}, (host) => {
    const seconds = countIn(host.env, 'CLUSTER_READY_ADDITIONAL_TIME_SECONDS') ?? 30;
    return run({ ...flags, graceMs: seconds * SECOND }, host);
  });
}

async function run(flags: ValidateFlags, host: Host): Promise<number> {
  const allowedNotReady = flags.allowedNotReady ?? countIn(host.env, 'ALLOWED_NOTREADY_NODES');
  const result = await validate({ ...flags, allowedNotReady }, host);
  host.print(flags.json ? JSON.stringify({ ok: result.status === 'healthy', ...result }) : report(result));
  return EXITS[result.status];
}

function report({
  status,
  expected,
  ready,
  mastersLacking,
  machines,
  components,
  criticalPods,
  strangers,
}: Validation): string {
  const rows = [
    ['NAME', 'ROLE', 'VERSION', 'STATE'],
    ...machines.map(({ name, role, version, problem }) => [name, role, version ?? '-', problem ?? 'Ready']),
    ...components.map(({ name, healthy, problem }) => [
      name,
      'component',
      '-',
      healthy ? 'Healthy' : (problem ?? 'Unhealthy'),
    ]),
    ...criticalPods.map(({ name, problem }) => [name, 'critical pod', '-', problem]),
  ];
  return [
    table(rows),
    ...(strangers.length > 0 ? [`Not counted, being no VM of this cluster: ${listed(strangers)}.`] : []),
    ...(mastersLacking > 0
      ? [`It lacks ${counted(mastersLacking, 'master')}, which \`kuberoll up\` brings back.`]
      : []),
    `The cluster is ${status}: ${ready} of ${counted(expected, 'machine')} Ready.`,
  ].join('\n');
}
