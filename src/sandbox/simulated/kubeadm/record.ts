import { z } from 'zod';
import { tryJson } from '../../../core/json.ts';
import { BootFailure, type Guest } from '../guest.ts';

// The sandbox's own reading of what kuberoll writes for its VMs.
const schema = z.object({
  role: z.enum(['master', 'node']),
  version: z.string(),
  cluster: z.string(),
  endpoint: z.string(),
  caHash: z.string(),
  bucket: z.string(),
  prefix: z.string(),
  mirror: z.object({ ca: z.boolean().optional(), credentials: z.boolean().optional() }).optional(),
  nodeLabels: z.record(z.string(), z.string()).optional(),
  nodeTaints: z.array(z.string()).default([]),
  controlPlane: z
    .object({
      addresses: z.array(z.string()),
      names: z.array(z.string()),
      etcdVersion: z.string().optional(),
    })
    .default({ addresses: [], names: [] }),
});

export type BootRecord = z.output<typeof schema>;

export function readRecord({ machine }: Guest): BootRecord {
  const { data } = schema.safeParse(tryJson(machine.metadata['kuberoll-boot'] ?? ''));
  if (!data) throw new BootFailure('The metadata key kuberoll-boot cannot be read.');
  return data;
}

export function step({ log }: Guest, text: string): void {
  log(`kuberoll-boot: step: ${text}`);
}

export function ready({ log }: Guest, { version }: BootRecord, how: string): void {
  log(`kuberoll-boot: ready: ${version} ${how}`);
}
