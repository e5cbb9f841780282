import { bootOutcome } from '../../boot/kubeadm/console.ts';
import { KuberollError } from '../../core/errors.ts';
import { consoleTail } from '../../gce/console.ts';
import { nameOf } from '../../gce/paths.ts';
import { SerialConsole } from '../../gce/serial.ts';
import type { Session } from '../../plan/session.ts';

/** `silent`: our script has printed nothing, or so long ago that the console has lost it. */
export type Boot = 'silent' | 'booting' | 'ready';

// Enough to catch a template that cannot boot, without a request for each of a thousand VMs.
const CONSOLES_A_ROUND = 24;

/** What the boot scripts say on their serial consoles. */
export class BootWatch {
  readonly #boots = new Map<string, Boot>();
  readonly #lastRead = new Map<string, number>();
  #round = 0;

  constructor(
    private readonly session: Session,
    private readonly consoles: Map<string, SerialConsole>,
  ) {}

  /** `undefined` until its console has been read. */
  of(vm: string): Boot | undefined {
    return this.#boots.get(vm);
  }

  /** Reads those that have waited longest. Fails at once if a boot has. */
  async look(vms: string[]): Promise<void> {
    const age = (vm: string) => this.#lastRead.get(vm) ?? -1;
    const due = vms.filter((vm) => this.of(vm) !== 'ready').toSorted((a, b) => age(a) - age(b));
    this.#round++;
    await Promise.all(due.slice(0, CONSOLES_A_ROUND).map((vm) => this.#read(vm)));
  }

  /** The end of a VM's console, to go under a message. */
  async tail(vm: string): Promise<string> {
    const text = await consoleTail(this.session.compute, vm).catch(() => '');
    return text && `\nThe serial console of ${nameOf(vm)} ends:\n${text.replace(/^/gm, '    ')}`;
  }

  async #read(vm: string): Promise<void> {
    const serial = this.consoles.get(vm) ?? new SerialConsole(this.session.compute, vm);
    this.consoles.set(vm, serial);
    this.#lastRead.set(vm, this.#round);
    const text = await serial.read();
    // A line that is still being written says nothing yet.
    const outcome = bootOutcome(text.slice(0, text.lastIndexOf('\n') + 1));
    if (outcome?.ok === false) {
      throw new KuberollError(
        'boot-failed',
        `${nameOf(vm)} failed to boot (${outcome.code}).${await this.tail(vm)}`,
        {
          remedy:
            'Mend the cause and run the same command again. If it lies in the boot scripts or their settings, run `kuberoll upgrade`, or `kuberoll down` first if the cluster never came up.',
        },
      );
    }
    this.#boots.set(vm, outcome ? 'ready' : text.includes('kuberoll-boot:') ? 'booting' : 'silent');
  }
}
