import pMap from 'p-map';
import type { Registry } from '../../config/sections/artifacts.ts';
import { groupBy, unique } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import type { Runtime } from '../../core/runtime.ts';
import type { RegistryAccess } from '../artifacts/access.ts';
import type { Artifact } from '../artifacts/types.ts';
import { probeChecksums, probeDownload } from './file.ts';
import { hostOf, probeImage } from './image.ts';
import { Prober } from './prober.ts';
import { type Fault, type Verdict, verdictOf } from './verdict.ts';

export type CheckedArtifact = Artifact & Verdict;

export interface Mirror extends RegistryAccess {
  registry?: Pick<Registry, 'host' | 'insecure'>;
}

const AT_ONCE = 16;

/** Asks after every artifact where the cluster will take it from. */
export function probeArtifacts(
  runtime: Runtime,
  artifacts: Artifact[],
  mirror: Mirror,
): Promise<CheckedArtifact[]> {
  const { registry, ca, username, password } = mirror;
  const prober = new Prober(runtime, ca);
  const downloads = artifacts.filter((artifact) => artifact.kind === 'download');

  function probe(artifact: Artifact): Promise<void> {
    const { kind, destination } = artifact;
    if (kind === 'download') return probeDownload(prober, destination);
    if (kind === 'checksum') {
      const covered = downloads.filter(({ checksum }) => checksum === destination);
      return probeChecksums(prober, destination, covered);
    }
    // An override may name another registry, which must not see this one's password.
    const isMirrored = registry !== undefined && hostOf(registry.host) === hostOf(destination);
    return probeImage(
      prober,
      artifact,
      isMirrored ? { insecure: registry.insecure, username, password } : {},
    );
  }

  const distinct = [...groupBy(artifacts, ({ destination }) => destination).values()].map(merged);
  return pMap(distinct, async (artifact) => ({ ...artifact, ...(await verdictOf(probe(artifact))) }), {
    concurrency: AT_ONCE,
  });
}

/** Lists for several roles repeat an image, each time with that role's architecture. */
function merged(repeats: Artifact[]): Artifact {
  return repeats.reduce((all, next) =>
    all.kind === 'image' && next.kind === 'image'
      ? { ...all, architectures: unique([...all.architectures, ...next.architectures]) }
      : all,
  );
}

const REMEDIES: Record<Fault, (artifact: Artifact) => string> = {
  missing: ({ source, destination }) =>
    source === destination ? 'Check the version, and any `pins`.' : `Copy it there from ${source}.`,
  invalid: ({ source, kind }) =>
    `Copy it again from ${source}${kind === 'image' ? ', with all its platforms' : ''}.`,
  forbidden: ({ kind }) =>
    kind === 'image'
      ? 'Check `registry.username` and `registry.password`. Some registries answer so for a name that they lack.'
      : 'The VMs fetch files without credentials, so the mirror must allow that.',
  unreachable: () =>
    'Check the address, any proxy, and `registry.ca`. If only the VMs can reach it, waive this check.',
};

/** One finding for each artifact, but only one for all that a dead or closed server holds. */
export function artifactFindings(checked: CheckedArtifact[]): Finding[] {
  const faulty = checked.filter((artifact) => artifact.status !== 'present');
  const causeOf = ({ status, reason, destination }: (typeof faulty)[number]) =>
    status === 'unreachable' || status === 'forbidden' ? reason : destination;
  return [...groupBy(faulty, causeOf).values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const { status, reason, destination } = first;
    const rest = others.map((other) => `\n    ${other.destination}`).join('');
    const message = `${destination} is ${status}: ${reason}.${rest && ` The same goes for:${rest}`}`;
    return { severity: 'error', code: 'artifacts', message, remedy: REMEDIES[status](first) };
  });
}
