import { bootOutcome } from '../../boot/kubeadm/console.ts';
import { KuberollError, unless } from '../../core/errors.ts';
import { Pending } from '../../core/wait.ts';
import { consoleTail } from '../../gce/console.ts';
import { nameOf } from '../../gce/paths.ts';
import type { Instance } from '../../gce/types.ts';
import type { Session } from '../../plan/session.ts';

/** The code of every error that says a new VM will not become a working master. */
export const UNHEALTHY = 'master-unhealthy';

/** What a new master's VM says of itself, through Compute Engine alone. */
export class BootLog {
  #text = '';
  #next = '0';

  constructor(
    private readonly session: Session,
    private readonly path: string,
  ) {}

  async running(): Promise<Pending | undefined> {
    const instance = await this.session.compute.find<Instance>(this.path);
    if (instance?.status === 'RUNNING') return undefined;
    return new Pending(instance ? `its VM is ${instance.status}` : 'its VM is gone');
  }

  /** How our boot script came by etcd. Nothing if the console holds none of its lines: not yet, or no longer. */
  async outcome(): Promise<Pending | string | undefined> {
    const { contents = '', next = this.#next } = await this.session.compute.read<{
      contents?: string;
      next?: string;
    }>(this.path, 'getSerialPortOutput', { params: { port: 1, start: this.#next } });
    this.#text += contents;
    this.#next = next;
    const outcome = bootOutcome(this.#text.slice(0, this.#text.lastIndexOf('\n') + 1));
    if (outcome?.ok) return outcome.how;
    if (outcome)
      throw new KuberollError(
        UNHEALTHY,
        `${nameOf(this.path)} failed to boot (${outcome.code}): ${outcome.message}`,
      );
    return this.#text.includes('kuberoll-boot: started')
      ? new Pending('its boot script has not finished')
      : undefined;
  }

  /** The same failure, with the end of the console. */
  async explain(error: KuberollError): Promise<KuberollError> {
    const reading = consoleTail(this.session.compute, this.path);
    const tail = (await this.running()) ? undefined : await unless(['forbidden', 'not-found'], reading);
    return tail
      ? new KuberollError(
          error.code,
          `${error.message}\nIts serial console ends:\n${tail.replace(/^/gm, '  | ')}`,
        )
      : error;
  }
}
