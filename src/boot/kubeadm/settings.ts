import { isMapping } from '../../core/collections.ts';
import { failure, type KuberollError } from '../../core/errors.ts';

export type Settings = Record<string, unknown>;

/** Mappings merge and lists add up; any other value of `over` wins. A key left empty is left out. */
export function merge(base: Settings, over: Settings = {}): Settings {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    const ours = merged.get(key);
    if (isMapping(value) && isMapping(ours)) merged.set(key, merge(ours, value));
    else if (Array.isArray(value) && Array.isArray(ours)) merged.set(key, [ours, value].flat());
    else if (value !== null) merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

/** Adds the user's settings, refusing any that would displace one of ours. `path` names them in the error. */
export function extend(ours: Settings, theirs: Settings | undefined, path: string): Settings {
  refuseClashes(ours, theirs ?? {}, path);
  return merge(ours, theirs);
}

function refuseClashes(ours: Settings, theirs: Settings, path: string): void {
  for (const [key, value] of Object.entries(theirs)) {
    if (!Object.hasOwn(ours, key) || value === null) continue;
    const own = ours[key];
    if (isMapping(own) && isMapping(value)) refuseClashes(own, value, `${path}.${key}`);
    else if (!Array.isArray(own) || !Array.isArray(value)) throw clash(`${path}.${key}`, own);
  }
}

function clash(path: string, ours: unknown): KuberollError {
  if (Array.isArray(ours) || isMapping(ours)) {
    return failure(
      'bad-kubeadm-setting',
      `${path} must be a ${Array.isArray(ours) ? 'list' : 'mapping'}.`,
      "Write it as kubeadm's v1beta4 configuration has it.",
    );
  }
  return failure(
    'bad-kubeadm-setting',
    `${path} is set by kuberoll.`,
    'Leave it out. The version, the images and the address ranges have keys of their own in cluster.yaml.',
  );
}
