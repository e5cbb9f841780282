export const daemonSet = (box, name) => box.cluster.get('daemonsets', name, 'kube-system');

export const imagesOf = (box, name) =>
  daemonSet(box, name).spec.template.spec.containers.map(({ image }) => image);

export const isUninitialised = (node) =>
  node.spec.taints?.some(({ key }) => key.endsWith('/uninitialized')) ?? false;

/** The roles that kuberoll has granted, by the project or the service account that they are on. */
export function grants(box) {
  const { id, policy, accounts } = box.world.compute.project;
  const policies = [
    [id, policy],
    ...[...accounts.values()].map((account) => [account.email, account.policy]),
  ];
  const roles = policies.map(([name, { bindings }]) => [
    name,
    bindings.flatMap(({ role, condition }) => (condition ? role : [])).sort(),
  ]);
  return Object.fromEntries(roles.filter(([, some]) => some.length > 0));
}
