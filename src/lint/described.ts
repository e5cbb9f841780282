export type Json = Record<string, unknown>;

/** The metadata of one VM, template, group or project. */
export interface Described {
  name: string;
  items: [key: string, value: string][];
  /** Keys whose values a Terraform plan does not know yet. */
  unknown?: string[];
  /** It is a project's, and applies to all its VMs. */
  isProject?: boolean;
}

export const asObject = (value: unknown): Json =>
  typeof value === 'object' && value !== null ? (value as Json) : {};
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const asText = (value: unknown): string =>
  ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : '';
