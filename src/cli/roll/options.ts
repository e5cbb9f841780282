import { failure } from '../../core/errors.ts';
import type { PlanOptions } from '../../commands/upgrade-options.ts';

/** The flags of the commands in this folder, as commander gives them. */
export interface RollFlags extends Omit<PlanOptions, 'only' | 'pools'> {
  masters?: boolean;
  nodes?: boolean;
  templates?: boolean;
  pool?: string[];
  yes?: boolean;
  json?: boolean;
}

export function planOptions(
  version: string | undefined,
  { masters, nodes, templates, pool, yes, json, ...rest }: RollFlags,
): PlanOptions {
  if (masters && nodes) {
    throw failure(
      'bad-flags',
      '-M and -N cannot go together.',
      'Give neither to upgrade masters, then nodes.',
    );
  }
  const only = templates ? 'templates' : masters ? 'masters' : nodes ? 'nodes' : undefined;
  return { ...rest, version, only, pools: pool };
}
