import type { Finding } from '../core/findings.ts';
import type { CreatePlan } from './plan.ts';

/** A file may lag behind `kuberoll upgrade VERSION`, which is no reason to refuse. An argument is meant. */
export function checkVersion(
  { version }: CreatePlan,
  wanted: string | undefined,
  isArgument: boolean,
): Finding[] {
  if (wanted === undefined || wanted === version) return [];
  return [
    {
      severity: isArgument ? 'error' : 'warning',
      code: 'version',
      message: `The cluster exists and runs ${version}, not ${wanted}. \`up\` never changes that.`,
      remedy: `Leave the version out, or run \`kuberoll upgrade ${wanted}\`.`,
    },
  ];
}
