export type BootOutcome =
  { ok: true; version: string; how: string } | { ok: false; code: string; message: string };

/** How the latest boot on a serial console ended, or `undefined` while it has not. */
export function bootOutcome(serialOutput: string): BootOutcome | undefined {
  const lines = [...serialOutput.matchAll(/kuberoll-boot: (started|ready|failed): (.*)/g)];
  const [, kind, text = ''] = lines.at(-1) ?? [];
  const [first = '', ...rest] = text.trim().split(' ');
  if (kind === 'ready') return { ok: true, version: first, how: rest.join(' ') };
  if (kind === 'failed') return { ok: false, code: first.replace(/:$/, ''), message: rest.join(' ') };
  return undefined;
}
