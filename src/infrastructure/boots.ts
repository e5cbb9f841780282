import pMap from 'p-map';
import { bootOutcome } from '../boot/kubeadm/console.ts';
import { failure } from '../core/errors.ts';
import { quoteConsole } from '../gce/console.ts';
import { nameOf } from '../gce/paths.ts';
import { SerialConsole } from '../gce/serial.ts';
import type { Session } from '../session/session.ts';

/** `silent`: our script has printed nothing, or so long ago that the console has lost it. */
type Boot = 'silent' | 'booting' | 'ready' | 'failed';

// Enough to catch a template that cannot boot, without a request for each of a thousand VMs.
const CONSOLES_A_ROUND = 24;

const REMEDY =
  'Mend the cause and run the same command again; a VM that may be running pods is not restarted for you, so if the same boot is reported, run `gcloud compute instances reset` on it. If it lies in the scripts or their settings, run `kuberoll upgrade` instead, or `kuberoll down` first if the API never came up.';

/** What the boot scripts say on their serial consoles. */
export class BootWatch {
  readonly #boots = new Map<string, { boot: Boot; round: number }>();
  #round = 0;

  constructor(
    private readonly session: Session,
    private readonly consoles: Map<string, SerialConsole>,
  ) {}

  /** `undefined` until its console has been read. */
  of(vm: string): Boot | undefined {
    return this.#boots.get(vm)?.boot;
  }

  /** Reads those that have waited longest. */
  async look(vms: string[]): Promise<void> {
    const lastRead = (vm: string) => this.#boots.get(vm)?.round ?? 0;
    const due = vms.filter((vm) => this.of(vm) !== 'ready').toSorted((a, b) => lastRead(a) - lastRead(b));
    this.#round++;
    const share = Math.max(CONSOLES_A_ROUND, due.length / 10);
    await pMap(due.slice(0, share), (vm) => this.#read(vm), { concurrency: CONSOLES_A_ROUND });
  }

  /** Fails, with a console, if more than `allowed` of these have failed. */
  async assertBooting(vms: string[], allowed: number): Promise<void> {
    const failed = vms.filter((vm) => this.of(vm) === 'failed')[allowed];
    if (failed === undefined) return;
    const message = `${nameOf(failed)} failed to boot.${await quoteConsole(this.session.compute, failed)}`;
    throw failure('boot-failed', message, REMEDY);
  }

  async #read(vm: string): Promise<void> {
    const serial = this.consoles.get(vm) ?? new SerialConsole(this.session.compute, vm);
    const boot = bootIn(await serial.read());
    this.#boots.set(vm, { boot, round: this.#round });
    // Each holds up to a megabyte.
    if (boot === 'ready') this.consoles.delete(vm);
    else this.consoles.set(vm, serial);
  }
}

function bootIn(text: string): Boot {
  const outcome = bootOutcome(text);
  if (outcome) return outcome.ok ? 'ready' : 'failed';
  return text.includes('kuberoll-boot:') ? 'booting' : 'silent';
}
