/** One line of the plan of `up`, `apply` or `down`. It holds no secret. */
export interface Change {
  action: 'create' | 'change' | 'delete' | 'keep';
  /** In words, such as `firewall rule`. */
  kind: string;
  name: string;
  detail?: string;
}
