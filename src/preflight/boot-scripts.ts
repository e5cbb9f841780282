import { bootOf } from '../boot/boot.ts';
import { listed } from '../core/words.ts';
import type { Check } from './impact.ts';

/** Names the machines that an upgrade leaves on the built-in scripts of an earlier kuberoll. */
export const checkOlderScripts: Check = async ({ creates }, cluster) => {
  if (!['upgrade', 'apply'].includes(cluster.command)) return [];
  const groups = await cluster.existingGroups();
  const machines = [
    ...(await cluster.masterVms()).map((vm) => ({ name: vm.name, path: '', boot: bootOf(vm) })),
    ...groups.map(({ name, path, template }) => ({ name, path, boot: bootOf(template.properties) })),
  ];
  const names = machines
    .filter(({ name, path }) => !creates.some((made) => made.name === name || made.group === path))
    .filter(({ boot }) => boot.hasOlderScripts?.())
    .map(({ name }) => name);
  if (names.length === 0) return [];
  return [
    {
      severity: 'notice',
      code: 'older-scripts',
      message: `This kuberoll has newer boot scripts than ${listed(names)}. That alone replaces no machine.`,
      remedy:
        'They are taken with the next change of version or settings, or now with `kuberoll upgrade --force`.',
    },
  ];
};
