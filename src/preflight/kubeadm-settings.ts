import {
  CLUSTER_FIELDS,
  type Field,
  type Fields,
  KUBE_PROXY_FIELDS,
  KUBELET_FIELDS,
} from '../config/kubeadm-fields.ts';
import { controlPlaneFlags } from '../config/kubeadm-flags.ts';
import type { Config } from '../config/schema.ts';
import { isMapping, when } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { nearestTo } from '../core/nearest.ts';
import { FLAGS_KNOWN_FOR, flagsOf, type ProgramWithFlags } from '../release/flags.ts';
import { obsoleteAt } from '../release/obsolete.ts';
import { minorOf } from '../release/version.ts';
import type { Check } from './impact.ts';

/** Whose settings a plan renders, and for which version. */
interface Rendered {
  masters: boolean;
  pools: string[];
  version?: string;
}

/** Only where this plan renders the settings: a rollback or a restore boots what was rendered before. */
export const checkKubeadmSettings: Check = ({ creates, infrastructure, nodes }, { spec }) => {
  const rendered = creates.filter(({ isRendered, boot }) => isRendered && boot.record);
  const masters =
    rendered.some(({ group }) => !group) || (infrastructure ? !infrastructure.masters.running : false);
  const pools = [
    ...(infrastructure?.pools ?? []).flatMap(({ running, subject }) =>
      running ? [] : (subject.pool?.name ?? []),
    ),
    ...(nodes?.groups ?? []).flatMap(({ group }) =>
      when(
        rendered.some((machines) => machines.group === group.path),
        group.pool.name,
      ),
    ),
  ];
  if (!masters && pools.length === 0) return [];
  return badSettings(spec, { masters, pools, version: rendered[0]?.boot.version ?? infrastructure?.version });
};

export function badSettings(
  { kubeadm, nodePools }: Config,
  { masters, pools, version = '' }: Rendered,
): Finding[] {
  const kubelets = [
    { at: 'kubeadm', ...kubeadm },
    ...nodePools.flatMap((pool, index) =>
      when(pools.includes(pool.name), { at: `nodePools[${index}].kubeadm`, ...pool.kubeadm }),
    ),
  ];
  const ofMasters = [
    ...badFields('kubeadm', 'kubeadm.cluster', kubeadm.cluster, CLUSTER_FIELDS),
    ...badFields('kube-proxy', 'kubeadm.kubeProxy', kubeadm.kubeProxy, KUBE_PROXY_FIELDS),
    ...controlPlaneFlags(kubeadm.cluster).flatMap(({ at, program, flags }) =>
      flags.flatMap(({ name }) => badFlag(program, at, name, version)),
    ),
  ];
  return [
    ...when(masters, ...ofMasters),
    ...kubelets.flatMap(({ at, kubelet, kubeletArgs = {} }) => [
      ...badFields('the kubelet', `${at}.kubelet`, kubelet, KUBELET_FIELDS),
      ...Object.keys(kubeletArgs).flatMap((name) => badFlag('kubelet', `${at}.kubeletArgs`, name, version)),
    ]),
  ];
}

const suggestion = (nearest?: string) =>
  nearest
    ? `Did you mean ${nearest}?`
    : 'Check its spelling and its place, unless it is newer than this kuberoll.';

function badFlag(program: ProgramWithFlags, at: string, name: string, version: string): Finding[] {
  const known = flagsOf(program);
  // These programs read an underscore as a hyphen. A flag that some release removed has a check of its own.
  if (known.includes(name.replaceAll('_', '-')) || obsoleteAt(Infinity, { kind: program, name })) return [];
  const nearest = nearestTo(name, known);
  const report = nearest && FLAGS_KNOWN_FOR.includes(minorOf(version)) ? error : warning;
  const message = `${at}.${name} is not a known flag, and a ${program} that is given one does not start.`;
  return [report('kubeadm-setting', message, suggestion(nearest))];
}

/** `reader` logs an unknown field, and starts without it. */
function badFields(reader: string, at: string, block: unknown, fields: Fields): Finding[] {
  return Object.entries(isMapping(block) ? block : {}).flatMap(([key, value]) => {
    const path = `${at}.${key}`;
    if (Object.hasOwn(fields, key)) return badValue(reader, path, value, fields[key] ?? 'any');
    const message = `${path} is not a known setting, so ${reader} would ignore it.`;
    return warning('kubeadm-setting', message, suggestion(nearestTo(key, Object.keys(fields))));
  });
}

const SCALARS = {
  text: { fits: (value: unknown) => typeof value === 'string', is: 'text', remedy: 'Put it in quotes.' },
  bool: {
    fits: (value: unknown) => typeof value === 'boolean',
    is: 'true or false',
    remedy: 'Write one of those two words, with no quotes.',
  },
  int: { fits: Number.isInteger, is: 'a whole number', remedy: 'Write it with no quotes or unit.' },
  number: { fits: Number.isFinite, is: 'a number', remedy: 'Write it with no quotes or unit.' },
};

/** kubeadm decodes all three kinds of configuration, and converts no value to another type. */
function badValue(reader: string, at: string, value: unknown, field: Field): Finding[] {
  if (value === null || field === 'any') return [];
  const mustBe = (what: string, remedy: string) => [
    error('kubeadm-setting', `${at} must be ${what}, or kubeadm fails to read it.`, remedy),
  ];
  const listOf = (item: Field, example: string) =>
    Array.isArray(value)
      ? value.flatMap((one, index) => badValue(reader, `${at}[${index}]`, one, item))
      : mustBe('a list', `Write it as [${example}].`);

  if (field === 'list') return listOf('text', '…');
  if (typeof field === 'object' && field.isList)
    return listOf(
      { ...field, isList: false },
      `{ ${Object.keys(field.fields)
        .map((key) => `${key}: …`)
        .join(', ')} }`,
    );
  if (typeof field === 'string' && field !== 'map' && field !== 'gates') {
    const { fits, is, remedy } = SCALARS[field];
    return fits(value) ? [] : mustBe(is, typeof value === 'object' ? 'Give it a single value.' : remedy);
  }
  if (!isMapping(value)) return mustBe('a mapping', 'Write it as { KEY: VALUE }.');
  if (typeof field === 'object') return badFields(reader, at, value, field.fields);
  return Object.entries(value).flatMap(([key, one]) =>
    badValue(reader, `${at}.${key}`, one, field === 'map' ? 'text' : 'bool'),
  );
}
