import type { Labels, Taint } from './types.ts';

/** What a kubelet gives a Node that it creates, besides the labels that every kubelet sets. */
export interface Registration {
  labels: Labels;
  taints: Taint[];
}

/** As `--register-with-taints` takes one: `key=value:Effect`. */
export function parseTaint(taint: string): Taint {
  const [pair = '', effect = ''] = taint.split(':');
  const [key = '', value] = pair.split('=');
  return { key, value, effect };
}
