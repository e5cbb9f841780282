import type { Boot, BootReport } from '../boot/types.ts';
import type { Code } from '../core/codes.ts';
import { SECOND } from '../core/duration.ts';
import { failure, KuberollError } from '../core/errors.ts';
import { Pending, type Probe, type Wait, waitFor } from '../core/wait.ts';
import { listed } from '../core/words.ts';
import { quoteConsole } from '../gce/console.ts';
import { nameOf } from '../gce/paths.ts';
import { SerialConsole } from '../gce/serial.ts';
import type { Instance } from '../gce/types.ts';
import { isUninitialised, UNINITIALISED } from '../kube/nodes.ts';
import { bootId, isReady, type Node, readyCondition } from '../kube/types.ts';
import type { Reader } from '../session/session.ts';

/** What a VM's boot script says on its serial console, read through Compute Engine alone. */
export class BootLog {
  /** As last read. */
  report?: BootReport;
  #console?: SerialConsole;

  constructor(
    private readonly reader: Reader,
    readonly vm: string,
    private readonly boot: Pick<Boot, 'readConsole'>,
  ) {}

  async read(): Promise<BootReport> {
    this.#console ??= new SerialConsole(this.reader.compute, this.vm);
    this.report = this.boot.readConsole?.(await this.#console.read()) ?? { state: 'silent' };
    // Each holds up to a megabyte.
    if (this.report.state === 'ready') this.#console = undefined;
    return this.report;
  }

  /** For a VM that is about to be restarted: its last boot does not count. */
  skip(): Promise<void> {
    return (this.#console ??= new SerialConsole(this.reader.compute, this.vm)).skip();
  }

  /** Fails with `code` if the script has given up, which spares the wait for the deadline. */
  async pending(code: Code): Promise<Pending | undefined> {
    const report = this.report?.state === 'ready' ? this.report : await this.read();
    if (report.state === 'failed')
      throw failure(code, `${nameOf(this.vm)} failed to boot (${report.code}): ${report.message}`);
    return report.state === 'booting' ? new Pending('its boot script has not finished') : undefined;
  }
}

/** A VM's name comes back, so its old Node can still look Ready: only another boot than `oldBoot` proves anything. */
export function nodePending(node: Node | undefined, oldBoot?: string): Pending | undefined {
  if (!node) return new Pending('it has no Node');
  if (oldBoot && bootId(node) === oldBoot) return new Pending('its Node shows no new boot');
  if (node.metadata.deletionTimestamp)
    return new Pending(`its Node is being deleted, and is held by ${listed(node.metadata.finalizers ?? [])}`);
  if (!isReady(node)) return new Pending('its Node is not Ready');
  return isUninitialised(node) ? new Pending(UNINITIALISED) : undefined;
}

/** Whether the Node was last written before this VM started: by a repair's boot, say, whose VM we have since replaced. */
export function predates(node: Node, { lastStartTimestamp = '' }: Instance): boolean {
  // Kubernetes gives whole seconds.
  return Date.parse(readyCondition(node)?.lastHeartbeatTime ?? '') + SECOND <= Date.parse(lastStartTimestamp);
}

export interface BootWait extends Omit<Wait, 'timeoutMs'> {
  code: Code;
  /** Default: the boot timeout. */
  timeoutMs?: number;
  /** The path of the VM whose serial console best explains a failure. */
  suspect: () => string | undefined;
}

/** The one wait for machines to come up. A failure with its `code` quotes the serial console. */
export async function awaitBoot<T>(reader: Reader, wait: BootWait, probe: Probe<T>): Promise<T> {
  const { code, remedy, timeoutMs = reader.spec.upgrade.bootTimeout } = wait;
  try {
    return await waitFor(reader, { ...wait, timeoutMs }, probe);
  } catch (error) {
    if (!(error instanceof KuberollError) || error.code !== code) throw error;
    const vm = wait.suspect();
    const quoted =
      vm && ((await quoteConsole(reader.compute, vm)) || ' Its serial console has nothing to show.');
    throw failure(code, error.message + (quoted ?? ''), error.remedy ?? remedy);
  }
}
