import { createHash } from 'node:crypto';
import { NEW_KEYS, withReleasedScript } from './scripts.ts';

export const digest = (content) => createHash('sha256').update(content).digest('hex').slice(0, 16);

/** The stamp is a digest of a body that holds masked values, and a backup is named for its time. */
const LABEL_MASKS = { 'kuberoll-stamp': '<digest>', 'kuberoll-restore': '<backup>' };

/** The secrets in a kube-up cluster's metadata. Only these exact values are masked, so a changed one shows. */
function secretsOf(box) {
  const resources = [...box.list('instances'), ...box.list('instanceTemplates')];
  const text = resources.flatMap((resource) => Object.values(box.metadata(resource))).join('\n');
  const lines = [...text.matchAll(/^(\w+_(?:CERT|KEY|TOKEN|PASSWORD)): ['"]?([\w+/=]{16,})/gm)];
  return lines.map(([, key, value]) => [value, `<${key}>`]).sort(([, a], [, b]) => (a < b ? -1 : 1));
}

/** Masks what differs between two runs of one build: ports, secrets, and checksums of files that zlib made. */
function masker(box) {
  const hosts = Object.entries(box.urls).map(([name, url]) => [new URL(url).host, `<${name}>`]);
  const known = [...secretsOf(box), ...hosts];
  return (text) =>
    known
      .reduce((masked, [value, mask]) => masked.replaceAll(value, mask), text)
      .replace(/\b[0-9a-f]{40,128}\b/g, (hash) => `<${hash.length} hex digits>`)
      .replace(/^[a-z0-9]{6}\.[a-z0-9]{16}$/, '<join token>');
}

/**
 * Collects the body of each instance template and VM that is created from now on, with a digest in place of
 * each metadata value. `take()` returns those since the last call.
 */
export function watchMachines(box) {
  const mask = masker(box);
  let bodies = {};
  const summarize = ({ metadata, labels, ...settings }) => ({
    ...settings,
    labels: Object.fromEntries(
      Object.entries(labels ?? {}).map(([key, value]) => [key, LABEL_MASKS[key] ?? value]),
    ),
    metadata: Object.fromEntries(
      metadata.items
        .filter(({ key }) => !NEW_KEYS.includes(key))
        .map(({ key, value }) => [key, digest(mask(withReleasedScript(value)))]),
    ),
  });
  const record = ({ url, body }) => {
    const { name, properties, ...rest } = JSON.parse(body);
    const path = url.pathname.replace(/.*\/projects\/[^/]+\//, '');
    const source = url.searchParams.get('sourceInstanceTemplate');
    bodies[`${path}/${name}`] = properties
      ? { ...summarize(properties), template: rest }
      : { ...summarize(rest), ...(source && { source }) };
  };
  box.before(/^POST \S+\/(instances|instanceTemplates)(\?|$)/, record, Infinity);
  return {
    take() {
      const taken = bodies;
      bodies = {};
      return taken;
    },
  };
}
