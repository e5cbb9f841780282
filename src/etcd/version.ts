import { when } from '../core/collections.ts';
import { error, type Finding, notice, warning } from '../core/findings.ts';
import { isOlder, nextSeries, oldestEtcdFor, seriesOf, WAYS } from '../release/etcd.ts';

export interface EtcdWish {
  /** Absent where they cannot be learnt. */
  running?: string;
  wanted?: string;
  /** The setting by which the user chose `wanted`, which we must not overrule. */
  chosenBy?: string;
  /** The target version of Kubernetes. */
  kubernetes?: string;
  isKubeadm?: boolean;
  /** A patch release of the running minor, to take in place of a `wanted` that is withheld. */
  stopover?: string;
  isAllowed: boolean;
}

export interface EtcdDecision {
  from?: string;
  /** What the masters will run. */
  to?: string;
  /** Why the former etcd could not read the data again. */
  irreversible?: string;
  findings: Finding[];
}

const FLAG = '--allow-etcd-upgrade';
const OR_KUBE_ENV = '(or ETCD_IMAGE and ETCD_VERSION under `masters.kubeEnv`)';

export function decideEtcd(wish: EtcdWish): EtcdDecision {
  const decision = choose(wish);
  const refusals = decision.to ? checkUsable(wish, decision.to) : [];
  return refusals.length > 0 ? { ...decision, findings: refusals } : decision;
}

/** Refuses an etcd that the release does not start with, however it was come by. */
export function checkUsable(wish: Omit<EtcdWish, 'isAllowed'>, etcd: string): Finding[] {
  const { kubernetes, isKubeadm, chosenBy, running } = wish;
  const oldest = kubernetes && oldestEtcdFor(kubernetes, isKubeadm);
  if (!oldest || !isOlder(etcd, oldest)) return [];
  const remedy = chosenBy
    ? `Take ${chosenBy} out, or raise it${running ? `, and pass ${FLAG}` : ''}.`
    : `To move etcd, which cannot be undone, pass ${FLAG}.`;
  const message = `Kubernetes ${kubernetes} cannot use etcd ${etcd}: it needs ${oldest} or later.`;
  return [error('etcd-version', message, remedy)];
}

/** A patch release is taken. Another minor rewrites the data, so it is taken only when allowed, and one at a time. */
function choose(wish: EtcdWish): EtcdDecision {
  const { running, wanted, chosenBy, isAllowed } = wish;
  if (!running || !wanted) return decideBlind(wish);
  if (seriesOf(running) === seriesOf(wanted)) {
    return { from: running, to: !chosenBy && isOlder(wanted, running) ? running : wanted, findings: [] };
  }
  const move = `etcd would go from ${running} to ${wanted}`;
  const refuse = (message: string, remedy: string) => ({
    from: running,
    to: wanted,
    findings: [error('etcd-version', message, remedy)],
  });
  if (isOlder(wanted, running)) {
    return chosenBy
      ? refuse(`${move}, which cannot read its data.`, `Correct ${chosenBy}.`)
      : { from: running, to: running, findings: [] };
  }
  if (!isAllowed)
    return chosenBy
      ? refuse(`${move}, as ${chosenBy} says, and that cannot be undone.`, `Pass ${FLAG}.`)
      : keep(wish, running);
  if (seriesOf(wanted) !== nextSeries(running)) {
    return refuse(
      `${move}, but it moves one minor version at a time.`,
      `Go to etcd ${nextSeries(running)} first, with \`pins.etcd\` ${OR_KUBE_ENV}.`,
    );
  }
  const { required, advised } = WAYS[seriesOf(wanted)] ?? {};
  const remedy = `Upgrade the masters with \`pins.etcd: ${advised}\` ${OR_KUBE_ENV} first, at the version that they run now.`;
  if (required && isOlder(running, required))
    return refuse(
      `${move}, but before ${required} it keeps its members in a way that stops ${seriesOf(wanted)}.`,
      remedy,
    );
  return {
    from: running,
    to: wanted,
    irreversible: `etcd ${seriesOf(wanted)} rewrites its data`,
    findings: when(
      advised && isOlder(running, advised),
      warning('etcd-version', `${move}, but its upgrade guide asks for ${advised} or later first.`, remedy),
    ),
  };
}

function decideBlind(wish: EtcdWish): EtcdDecision {
  const { running, wanted, chosenBy, isAllowed } = wish;
  if (isAllowed)
    return { from: running, to: wanted, irreversible: 'etcd may change its minor version', findings: [] };
  if (running) return keep(wish, running);
  const message = `The running etcd's version is not known, so ${chosenBy ?? 'the new release'} may change its minor version.`;
  return { to: wanted, findings: [error('etcd-version', message, `Pass ${FLAG} if that is acceptable.`)] };
}

function keep({ wanted, kubernetes, stopover = '' }: EtcdWish, running: string): EtcdDecision {
  const to = seriesOf(stopover) === seriesOf(running) && isOlder(running, stopover) ? stopover : running;
  const outcome = to === running ? `stays at ${running}` : `goes only to ${to}`;
  const message = `etcd ${outcome}${wanted ? `, though ${kubernetes} comes with ${wanted}` : ''}.`;
  const finding = notice('etcd-version', message, `To move it, which cannot be undone, pass ${FLAG}.`);
  return { from: running, to, findings: [finding] };
}
