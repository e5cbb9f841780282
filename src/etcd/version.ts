import { error, type Finding } from '../core/findings.ts';
import { compareVersions, minorOf } from '../release/version.ts';

export interface EtcdWish {
  /** Absent where they cannot be learnt. */
  running?: string;
  wanted?: string;
  /** The setting by which the user chose `wanted`, which we must not overrule. */
  chosenBy?: string;
  /** The target version of Kubernetes. */
  kubernetes?: string;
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
// From etcd's own guide to that upgrade: a member that joined as a learner comes back as one.
const FIRST_TO_REACH_3_6 = '3.5.20';

const releaseOf = (tag: string) => /\d+\.\d+(\.\d+)?/.exec(tag)?.[0] ?? tag;
const seriesOf = (tag: string) => releaseOf(tag).split('.').slice(0, 2).join('.');
const isOlder = (one: string, other: string) => compareVersions(releaseOf(one), releaseOf(other)) < 0;

function nextSeries(tag: string): string {
  const [major, minor] = seriesOf(tag).split('.').map(Number);
  return major === 2 && minor === 3 ? '3.0' : `${major}.${Number(minor) + 1}`;
}

/** Kubernetes 1.13 dropped the etcd 2 API. */
const canUse = (kubernetes: string | undefined, etcd: string) =>
  !kubernetes || minorOf(kubernetes) < 13 || !isOlder(etcd, '3.0.0');

/** A patch release is taken. Another minor rewrites the data, so it is taken only when allowed, and one at a time. */
export function decideEtcd(wish: EtcdWish): EtcdDecision {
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
    const remedy = `Go to etcd ${nextSeries(running)} first, with \`pins.etcd\` (or ETCD_IMAGE and ETCD_VERSION under \`masters.kubeEnv\`).`;
    return refuse(`${move}, but it moves one minor version at a time.`, remedy);
  }
  if (seriesOf(wanted) === '3.6' && isOlder(running, FIRST_TO_REACH_3_6)) {
    const remedy = 'Upgrade the masters to the newest etcd 3.5 first, with `pins.etcd`.';
    return refuse(
      `${move}, but before ${FIRST_TO_REACH_3_6} it keeps its members in a way that stops 3.6.`,
      remedy,
    );
  }
  return {
    from: running,
    to: wanted,
    irreversible: `etcd ${seriesOf(wanted)} rewrites its data`,
    findings: [],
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

function keep({ wanted, kubernetes }: EtcdWish, running: string): EtcdDecision {
  const finding: Finding = canUse(kubernetes, running)
    ? {
        severity: 'notice',
        code: 'etcd-version',
        message: `etcd stays at ${running}${wanted ? `, though ${kubernetes} comes with ${wanted}` : ''}.`,
        remedy: `To move it, which cannot be undone, pass ${FLAG}.`,
      }
    : error(
        'etcd-version',
        `Kubernetes ${kubernetes} cannot use etcd ${running}.`,
        `Upgrade etcd first, with ${FLAG}.`,
      );
  return { from: running, to: running, findings: [finding] };
}
