import { bootOf, variablesOf } from '../boot/boot.ts';
import { writtenOf } from '../boot/written.ts';
import { unique } from '../core/collections.ts';
import { publicPart, redact } from '../core/secrets.ts';
import { counted } from '../core/words.ts';
import { liveMetadata } from '../gce/metadata.ts';
import type { InstanceProperties, TemplateBody } from '../gce/types.ts';
import type { Entry } from '../metadata/value.ts';
import type { Role } from '../release/artifacts/types.ts';
import type { Target } from './draft.ts';
import { otherFieldsOf } from './properties.ts';
import { keyOfSetting, settingsOf } from './settings.ts';

/** One thing that differs. A side is absent where there is no such thing. */
export interface Difference {
  what: string;
  from?: string;
  to?: string;
}

const HIDDEN = '(hidden)';
// Any other value may be a secret, whatever its name.
const SHOWN_KEYS =
  /_TAR_(URL|HASH)$|^KUBE_IMAGE_TAG$|_REGISTRY$|^ETCD_(IMAGE|VERSION)$|^AUTOSCALER_ENV_VARS$/;

export interface TemplateSummary {
  role: 'master' | 'node';
  name: string;
  /** The template that it takes over from. */
  from: string;
  exists: boolean;
  version?: string;
  /** By the fields and metadata keys of the template. */
  differences: Difference[];
  /** The same by the keys of cluster.yaml. */
  edits: Difference[];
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
    edits: edits(from.properties, body.properties),
    metadata,
  };
}

/** Safe to print: metadata is given by its size, and kube-env by its keys. */
function differences(from: InstanceProperties, to: InstanceProperties): Difference[] {
  const kubeEnv = ofKubeEnv(from, to);
  const metadata = compare(liveMetadata(from), liveMetadata(to), sizeOf);
  return [
    ...compare(settingsOf(from), settingsOf(to), (value) => value),
    ...compare(otherFieldsOf(from), otherFieldsOf(to), (value) => value),
    ...kubeEnv.map((change) => ({ ...change, what: `kube-env ${change.what}` })),
    ...metadata.filter(({ what }) => what !== 'kube-env' || kubeEnv.length === 0),
  ];
}

/** Safe to print too: a script is given by its size, and a setting that may be a secret is hidden. */
function edits(from: InstanceProperties, to: InstanceProperties): Difference[] {
  const [before, after] = [writtenOf(from), writtenOf(to)];
  const kubeEnv = ofKubeEnv(from, to);
  const machine = compare(settingsOf(from), settingsOf(to), (value) => value);
  const ofMetadata = [
    ...compare(before.settings, after.settings, (value, key) =>
      mayBeSecret(key, value) ? HIDDEN : publicPart(value),
    ),
    ...kubeEnv.map((change) => ({ ...change, what: `kubeEnv.${change.what}` })),
    ...compare(before.texts, after.texts, sizeOf).filter(
      ({ what }) => what !== 'metadata.kube-env' || kubeEnv.length === 0,
    ),
  ];
  return [
    ...machine.map((change) => ({ ...change, what: keyOfSetting(change.what) })),
    ...compare(otherFieldsOf(from), otherFieldsOf(to), (value) => value),
    // With no key to name, it is kuberoll's own script that has changed.
    ...(ofMetadata.length > 0
      ? ofMetadata
      : compare(liveMetadata(from), liveMetadata(to), sizeOf).filter(
          ({ what }) => what !== bootOf(to).secret?.key,
        )),
  ];
}

const sizeOf = (value: string) => counted(Buffer.byteLength(value), 'byte');

const ofKubeEnv = (from: InstanceProperties, to: InstanceProperties) =>
  compare(variablesOf(from), variablesOf(to), (value, key) =>
    SHOWN_KEYS.test(key) ? publicPart(value) : HIDDEN,
  );

/** Nodes publish their labels and taints. Variables, headers and command lines can hold anything. */
function mayBeSecret(key: string, value: string): boolean {
  if (/^(version$|nodeLabels\.|nodeTaints$|pins\.|images\.)/.test(key) || /^(true|false)$/.test(value))
    return false;
  const isFreeForm = /\.(env|extraEnvs|annotations|command|args|httpHeaders)(\.|$)|header/i.test(key);
  const isNamedSo = /token|secret|passw|credential|key(?!.*file$)/i.test(key);
  return isFreeForm || isNamedSo || redact(value, [value]) !== value;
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
