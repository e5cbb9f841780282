import { once } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import { AGENT_KEYS } from '../language.ts';
import { type MetadataValue, nameOf } from '../value.ts';
import type { Objection } from './objection.ts';
import { checkLinuxScript, checkScriptUrl, checkWindowsScript } from './script-runner.ts';
import { checkUserData } from './user-data.ts';

const WINDOWS_EVENTS = ['windows-startup-script', 'windows-shutdown-script', 'sysprep-specialize-script'];
const WINDOWS_KEYS = WINDOWS_EVENTS.flatMap((event) =>
  ['ps1', 'cmd', 'bat'].map((kind) => `${event}-${kind}`),
);
const URL_KEYS = [...AGENT_KEYS, ...WINDOWS_EVENTS].map((event) => `${event}-url`);

/** The keys that a program on the VM reads. */
const READ_KEYS = [...AGENT_KEYS, ...WINDOWS_KEYS, ...URL_KEYS, 'user-data', 'user-data-encoding'];

const letters = (key: string) => key.toLowerCase().replace(/[-_]/g, '');

/** Each read key by its letters, and the keys that the Linux and Windows ones lead people to expect. */
const MEANT = new Map([
  ...READ_KEYS.map((key) => [letters(key), key] as const),
  ...WINDOWS_EVENTS.map((event) => [letters(event), `${event}-ps1`] as const),
  ...WINDOWS_KEYS.map((key) => [letters(key.replace('windows-', '')), key] as const),
]);

/**
 * Warns of what the VM would ignore or fail on, in one VM's or template's metadata. These never refuse, since an
 * image may have other readers than the usual ones.
 */
export function checkReaders(values: MetadataValue[]): Finding[] {
  const encoding = values.find(({ key }) => key === 'user-data-encoding')?.text;
  const fetched = once(
    () => new Set(values.flatMap(({ text }) => text.match(/(?<=attributes\/)[\w-]+/g) ?? [])),
  );
  return values
    .filter(({ carried, generated, text }) => !carried && !generated && text.trim() !== '')
    .flatMap((value) =>
      objectionsTo(value, { encoding, fetched }).map((objection) => asFinding(value, objection)),
    );
}

/** What the other values of the set say. */
interface Siblings {
  encoding?: string;
  /** The keys that the user's own scripts get from the metadata server. */
  fetched: () => Set<string>;
}

function objectionsTo(value: MetadataValue, { encoding, fetched }: Siblings): Objection[] {
  const { key } = value;
  if (AGENT_KEYS.has(key)) return checkLinuxScript(value);
  if (WINDOWS_KEYS.includes(key)) return checkWindowsScript(value);
  if (URL_KEYS.includes(key)) return checkScriptUrl(value);
  if (key === 'user-data') return checkUserData(value, encoding);
  const meant = MEANT.get(letters(key));
  if (!meant || meant === key || fetched().has(key)) return [];
  return [{ code: 'wrong-key', problem: 'is not a key that the VM reads', remedy: `Did you mean ${meant}?` }];
}

function asFinding(value: MetadataValue, { code, problem, remedy, part, line }: Objection): Finding {
  const message = `${part ? `Part ${part} of ` : ''}${nameOf(value, line)} ${problem}.`;
  return { severity: 'warning', code, message, remedy, file: value.file, line };
}
