import { error, type Finding } from '../core/findings.ts';
import { REMOVALS, type Kind, type Program } from './removals.ts';

/** A flag without its dashes, a feature gate or an admission plugin, as someone has set it. */
export interface Setting {
  kind: Exclude<Kind, 'locked'>;
  name: string;
  value?: string;
}

export interface Obsolete extends Setting {
  /** The first minor version that does not start with it. */
  since: number;
  /** What must be done first, where it is not safe simply to leave the setting out. */
  migration?: string;
}

const POD_SECURITY = 'Move to Pod Security Admission first, since nothing would enforce its rules.';

/** Without one of these, a cluster would start and no longer do what it did. */
const MIGRATIONS: Required<Obsolete>[] = [
  {
    kind: 'kubelet',
    name: 'container-runtime',
    value: 'docker',
    since: 24,
    migration: 'Move the nodes to containerd first.',
  },
  { kind: 'plugins', name: 'PodSecurityPolicy', value: '', since: 25, migration: POD_SECURITY },
  { kind: 'plugins', name: 'SecurityContextDeny', value: '', since: 30, migration: POD_SECURITY },
  {
    kind: 'kubelet',
    name: 'cloud-provider',
    value: 'gce',
    since: 29,
    migration: "Install Google's cloud controller first, and make the provider `external`.",
  },
];

function firstToRefuse(kind: Kind, word: string): number | undefined {
  const [minor] = Object.entries(REMOVALS).find(([, row]) => row[kind]?.split(/\s+/).includes(word)) ?? [];
  return minor === undefined ? undefined : Number(minor);
}

/** Go's `strconv.ParseBool`, by which a feature gate's value is read. */
const isOn = (value = '') => /^(1|t|true)$/i.test(value);

/** Until 1.31 locked it, turning the feature gate off kept the built-in cloud providers. */
export const keepsCloudProviders = (minor: number, settings: string) =>
  minor < 31 && /DisableCloudProviders\W+false/.test(settings);

/** Whether the programs of this minor version refuse to start with the setting. */
export function obsoleteAt(minor: number, setting: Setting): Obsolete | undefined {
  const { kind, name, value = '' } = setting;
  const known = MIGRATIONS.find((one) => one.kind === kind && one.name === name && one.value === value);
  const locked = kind === 'gates' ? firstToRefuse('locked', `${name}=${isOn(value)}`) : undefined;
  const since = known?.since ?? locked ?? firstToRefuse(kind, name);
  return since && since <= minor ? { ...setting, since, migration: known?.migration } : undefined;
}

/** Whether some release removed or locked it, which shows that it is no misspelling. */
export const wasOnceKnown = ({ kind, name }: Setting) =>
  ['true', 'false'].some((value) => obsoleteAt(Infinity, { kind, name, value }));

/** The flags whose value is a list of further settings. */
export const LIST_FLAGS: Record<string, 'gates' | 'plugins' | undefined> = {
  'feature-gates': 'gates',
  'enable-admission-plugins': 'plugins',
  'disable-admission-plugins': 'plugins',
};

/** An item of such a list: `Name=true`, or `Name`. */
export function listItem(kind: 'gates' | 'plugins', item: string): Setting {
  const [name = '', value] = item.split('=').map((part) => part.trim());
  return { kind, name, value };
}

/** A flag, and all that its value lists. */
export function settingsOfFlag(program: Program, name: string, value: string): Setting[] {
  const kind = LIST_FLAGS[name];
  return kind ? value.split(',').map((item) => listItem(kind, item)) : [{ kind: program, name, value }];
}

/** A flag's value is left out, since it may be a secret. */
export function describe({ kind, name, value, migration }: Obsolete): string {
  if (kind === 'gates') return `the feature gate ${name}=${value}`;
  if (kind === 'plugins') return `the admission plugin ${name}`;
  return `the ${kind} flag --${name}${migration ? `=${value}` : ''}`;
}

/** `where` names the place in which the user has set it. */
export function refusalOf(obsolete: Obsolete, where: string, remedy = 'Take it out.'): Finding {
  const message = `${where} has ${describe(obsolete)}, with which Kubernetes 1.${obsolete.since} and later do not start.`;
  return error('removed-setting', message, [obsolete.migration, remedy].filter(Boolean).join(' '));
}
