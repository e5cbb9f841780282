import type { KuberollError } from '../../core/errors.ts';
import type { Finding } from '../../core/findings.ts';
import type { Session } from '../../session/session.ts';
import type { VmBody } from '../../machine/body.ts';
import type { Master, SeenEtcd } from '../observe.ts';
import type { Replacement, UpgradeRecord } from '../../state/masters.ts';
import type { Reservation } from '../surroundings.ts';
import type { Survey } from '../survey.ts';

/** A master that is still to be replaced, and with what. */
export interface Due {
  master: Master;
  entry: Replacement;
  body: VmBody;
  version?: string;
}

export interface Facts {
  session: Session;
  survey: Survey;
  kind: 'upgrade' | 'rollback';
  upgrade: UpgradeRecord;
  /** In order. */
  due: Due[];
  etcds: SeenEtcd[] | KuberollError;
  /** Whether this plan drafted the bodies, which checks their downloads. */
  isDrafted: boolean;
  /** Whether they boot from a local build, which is not uploaded yet. */
  isStaged: boolean;
  makesTemplate: boolean;
  reserve: Reservation[];
}

export type Check = (facts: Facts) => Finding[] | Promise<Finding[]>;

/** A run that mends a failed one must not be refused over the damage. */
export function unlessMending({ kind, survey }: Facts, findings: Finding[]): Finding[] {
  return kind === 'upgrade' && !survey.open
    ? findings
    : findings.map((finding) => ({ ...finding, severity: 'warning' }));
}
