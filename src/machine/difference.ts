import { variablesOf } from '../boot/boot.ts';
import { unique } from '../core/collections.ts';
import { publicPart } from '../core/secrets.ts';
import { counted } from '../core/words.ts';
import { liveMetadata } from '../gce/metadata.ts';
import type { InstanceProperties, TemplateBody } from '../gce/types.ts';
import type { Entry } from '../metadata/value.ts';
import type { Role } from '../release/artifacts/types.ts';
import type { Target } from './draft.ts';
import { settingsOf } from './settings.ts';

/** One thing that differs. A side is absent where there is no such thing. */
export interface Difference {
  what: string;
  from?: string;
  to?: string;
}

// Any other value may be a secret, whatever its name.
const SHOWN_KEYS = /_TAR_(URL|HASH)$|^KUBE_IMAGE_TAG$|_REGISTRY$|^ETCD_(IMAGE|VERSION)$/;

export interface TemplateSummary {
  role: 'master' | 'node';
  name: string;
  /** The template that it takes over from. */
  from: string;
  exists: boolean;
  version?: string;
  differences: Difference[];
  metadata: Omit<Entry, 'value' | 'set'>[];
}

export function summariseTemplate(
  role: Role,
  from: TemplateBody,
  { body, exists, version, entries }: Target,
): TemplateSummary {
  const metadata = entries.map(({ value, set, ...measured }) => measured);
  return {
    role,
    name: body.name,
    from: from.name,
    exists,
    version,
    differences: differences(from.properties, body.properties),
    metadata,
  };
}

/** Safe to print: metadata is given by its size, and kube-env by its keys. */
function differences(from: InstanceProperties, to: InstanceProperties): Difference[] {
  const kubeEnv = compare(variablesOf(from), variablesOf(to), (value, key) =>
    SHOWN_KEYS.test(key) ? publicPart(value) : '(hidden)',
  );
  const metadata = compare(liveMetadata(from), liveMetadata(to), (value) =>
    counted(Buffer.byteLength(value), 'byte'),
  );
  return [
    ...compare(settingsOf(from), settingsOf(to), (value) => value),
    ...kubeEnv.map((change) => ({ ...change, what: `kube-env ${change.what}` })),
    ...metadata.filter(({ what }) => what !== 'kube-env' || kubeEnv.length === 0),
  ];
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
