import { failure } from '../../core/errors.ts';
import { listed } from '../../core/words.ts';
import type { LiveMetadata } from '../../gce/metadata.ts';
import { minorOf } from '../../release/version.ts';
import { type Distro, distroOf, scriptFiles } from './scripts.ts';

/** By the names that KUBE_NODE_OS_DISTRIBUTION takes. Several boot the way gci does, from another image. */
const DISTROS: Record<string, Distro> = {
  debian: 'debian',
  gci: 'gci',
  cos: 'gci',
  ubuntu: 'gci',
  custom: 'gci',
  trusty: 'trusty',
  coreos: 'coreos',
};

const GCI_SETTINGS = { 'gci-update-strategy': 'update_disabled\n', 'gci-ensure-gke-docker': 'true\n' };

export function distroNamed(name: string): Distro {
  if (Object.hasOwn(DISTROS, name)) return DISTROS[name] as Distro;
  throw failure(
    'bad-variable',
    `Nodes cannot run an OS named ${JSON.stringify(name)}.`,
    `KUBE_NODE_OS_DISTRIBUTION takes ${listed(Object.keys(DISTROS), 9)}.`,
  );
}

/** The image that the original scripts of a version give an OS. */
export function imageFor(name: string, version: string): string {
  const minor = minorOf(version);
  if (distroNamed(name) === 'debian') return 'google-containers/family/container-vm';
  if (name === 'gci' || name === 'cos') {
    if (minor > 5) return 'cos-cloud/family/cos-121-lts';
    return `google-containers/${minor < 5 ? 'gci-beta-55-8872-47-0' : 'gci-dev-56-8977-0-0'}`;
  }
  throw failure(
    'bad-variable',
    `There is no default image for ${name} nodes.`,
    'Set KUBE_GCE_NODE_IMAGE and KUBE_GCE_NODE_PROJECT.',
  );
}

/** What another OS changes in a node's metadata, besides its own boot scripts. */
export function osChange(live: LiveMetadata, distro: Distro) {
  const former = distroOf(live);
  if (former === distro) return undefined;
  const settings = distro === 'gci' || distro === 'trusty' ? GCI_SETTINGS : {};
  const wanted = { ...scriptFiles(distro, 'node'), ...settings };
  const had = [...Object.keys({ ...scriptFiles(former, 'node'), ...GCI_SETTINGS }), 'gci-docker-version'];
  return {
    values: Object.entries<string>(settings).map(([key, text]) => ({ key, text })),
    dropped: had.filter((key) => !(key in wanted)),
  };
}
