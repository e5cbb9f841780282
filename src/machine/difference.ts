import { readKubeEnv } from '../boot/kube-env/text.ts';
import { unique } from '../core/collections.ts';
import { publicPart } from '../core/secrets.ts';
import { counted } from '../core/words.ts';
import { nameOf, pathOf } from '../gce/paths.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { bootDiskOf, liveMetadata } from './properties.ts';

/** One thing that differs. A side is absent where there is no such thing. */
export interface Difference {
  what: string;
  from?: string;
  to?: string;
}

// Any other value may be a secret, whatever its name.
const SHOWN_KEYS = /_TAR_(URL|HASH)$|^KUBE_IMAGE_TAG$|_REGISTRY$|^ETCD_(IMAGE|VERSION)$/;

/** Safe to print: metadata is given by its size, and kube-env by its keys. */
export function differences(from: InstanceProperties, to: InstanceProperties): Difference[] {
  const [before, after] = [liveMetadata(from), liveMetadata(to)];
  const kubeEnv = compare(
    readKubeEnv(before.get('kube-env') ?? ''),
    readKubeEnv(after.get('kube-env') ?? ''),
    (value, key) => (SHOWN_KEYS.test(key) ? publicPart(value) : '(hidden)'),
  );
  const metadata = compare(before, after, (value) => counted(Buffer.byteLength(value), 'byte'));
  return [
    ...compare(settingsOf(from), settingsOf(to), (value) => value),
    ...kubeEnv.map((change) => ({ ...change, what: `kube-env ${change.what}` })),
    ...metadata.filter(({ what }) => what !== 'kube-env' || kubeEnv.length === 0),
  ];
}

function settingsOf(properties: InstanceProperties): Map<string, string> {
  const { sourceImage = '', diskSizeGb = '', diskType = '' } = bootDiskOf(properties) ?? {};
  const settings = {
    'machine type': nameOf(properties.machineType),
    image: pathOf(sourceImage),
    'disk size (GB)': diskSizeGb,
    'disk type': nameOf(diskType),
  };
  return new Map(Object.entries(settings).filter(([, value]) => value));
}

function compare(
  before: Map<string, string>,
  after: Map<string, string>,
  show: (value: string, key: string) => string,
) {
  const changed = unique([...before.keys(), ...after.keys()]).filter(
    (key) => before.get(key) !== after.get(key),
  );
  return changed.map((what): Difference => {
    const [from, to] = [before.get(what), after.get(what)].map((value) => value && show(value, what));
    return { what, from, to };
  });
}
