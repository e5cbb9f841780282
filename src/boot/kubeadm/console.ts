import type { BootReport } from '../types.ts';

/** These end a boot before its kubelet starts, so the VM runs nothing that a restart could hurt. */
const BEFORE_KUBELET = ['bucket', 'checksum', 'download', 'image'];

/** How the latest boot on a serial console stands. */
export function readConsole(serialOutput: string): BootReport {
  const lines = [...serialOutput.matchAll(/kuberoll-boot: (started|ready|failed): (.*)/g)];
  const [, state, text = ''] = lines.at(-1) ?? [];
  const [first = '', ...rest] = text.trim().split(' ');
  const code = first.replace(/:$/, '');
  if (state === 'ready') return { state, version: first, how: rest.join(' ') };
  if (state === 'failed')
    return { state, code, message: rest.join(' '), isBeforeKubelet: BEFORE_KUBELET.includes(code) };
  return { state: serialOutput.includes('kuberoll-boot:') ? 'booting' : 'silent' };
}
