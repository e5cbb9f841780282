import { kubeconfig, type KubeconfigOptions } from '../../commands/kubeconfig.ts';
import { type HostOptions, inTerminal } from '../host.ts';

export type KubeconfigFlags = KubeconfigOptions & HostOptions;

export function kubeconfigCommand(flags: KubeconfigFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const result = await kubeconfig(flags, host);
    const said = result.text?.trimEnd() ?? `Context ${result.context} is in ${result.file}.`;
    host.print(flags.json ? JSON.stringify({ ok: true, ...result }) : said);
  });
}
