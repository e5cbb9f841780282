import { bootOutcome } from '../boot/kubeadm/console.ts';
import { failure, type KuberollError } from '../core/errors.ts';
import { Pending } from '../core/wait.ts';
import { quoteConsole } from '../gce/console.ts';
import { nameOf } from '../gce/paths.ts';
import { SerialConsole } from '../gce/serial.ts';
import type { Instance } from '../gce/types.ts';
import type { Session } from '../session/session.ts';

/** The code of every error that says a new VM will not become a working master. */
export const UNHEALTHY = 'master-unhealthy';

/** What a new master's VM says of itself, through Compute Engine alone. */
export class BootLog {
  readonly #console: SerialConsole;

  constructor(
    private readonly session: Session,
    private readonly path: string,
  ) {
    this.#console = new SerialConsole(session.compute, path);
  }

  async running(): Promise<Pending | undefined> {
    const instance = await this.session.compute.find<Instance>(this.path);
    if (instance?.status === 'RUNNING') return undefined;
    return new Pending(instance ? `its VM is ${instance.status}` : 'its VM is gone');
  }

  /** How our boot script came by etcd. Nothing if the console holds none of its lines: not yet, or no longer. */
  async outcome(): Promise<Pending | string | undefined> {
    const text = await this.#console.read();
    const outcome = bootOutcome(text);
    if (outcome?.ok) return outcome.how;
    if (outcome)
      throw failure(UNHEALTHY, `${nameOf(this.path)} failed to boot (${outcome.code}): ${outcome.message}`);
    return text.includes('kuberoll-boot: started')
      ? new Pending('its boot script has not finished')
      : undefined;
  }

  /** The same failure, with the end of the console. */
  async explain(error: KuberollError): Promise<KuberollError> {
    return failure(error.code, error.message + (await quoteConsole(this.session.compute, this.path)));
  }
}
