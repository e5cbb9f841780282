import type { Spec } from '../config/spec.ts';
import { counted } from '../core/words.ts';
import { type Change, changeTo } from './change.ts';
import { KIND_NAMES } from './inventory.ts';
import type { CreatePlan } from './plan.ts';
import { templateStem } from './templates.ts';

export function changesOf(spec: Spec, plan: CreatePlan): Change[] {
  const { existing, layout, access, masters, pools, missing, version } = plan;
  const create = (kind: string, name: string, detail?: string): Change => ({
    action: 'create',
    kind,
    name,
    detail,
  });
  const bucket = existing.bucket.place.bucket;
  const ranges = `nodes ${layout.nodeRange}, pods ${layout.podRange}`;
  const policy: Change = {
    action: existing.sharing ? 'change' : 'create',
    kind: 'bucket',
    name: bucket,
    detail: 'let each role read its own folders',
  };
  return [
    ...access.accounts.map(({ email }) => create('service account', email)),
    ...(access.changesPolicy ? [policy] : []),
    ...(missing.objects.length > 0
      ? [create('secrets', existing.bucket.location, counted(missing.objects.length, 'file'))]
      : []),
    ...missing.foundation.map(({ path }) =>
      changeTo('create', path, path === layout.subnet ? ranges : undefined),
    ),
    ...[masters, ...pools]
      .filter(
        (role) => !role.running && !pools.some(({ subject, running }) => running && subject === role.subject),
      )
      .map(({ subject }) => create(KIND_NAMES.instanceTemplates, templateStem(spec, subject), version)),
    ...(plan.handover
      ? [changeTo('change', plan.handover.slot.vm, 'hand its public address to the balancer')]
      : []),
    ...missing.masters.map(({ vm }) =>
      changeTo('create', vm, (plan.isGrowing ? masters.wanted : masters.properties).machineType),
    ),
    ...missing.backends
      .filter((slot) => !missing.masters.includes(slot))
      .map(({ vm }) => changeTo('change', vm, 'put it behind the balancer')),
    ...pools.flatMap(({ groups, properties }) =>
      groups
        .filter(({ live }) => !live)
        .map(({ path, size }) => changeTo('create', path, `${size} × ${properties.machineType}`)),
    ),
    ...plan.repairs.map(({ path, what }) => changeTo('change', path, what)),
  ];
}
