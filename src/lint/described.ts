export type Json = Record<string, unknown>;

/** The metadata of one VM, template or project. */
export interface Described {
  name: string;
  items: [key: string, value: string][];
  /** Keys whose values a Terraform plan does not know yet. */
  unknown?: string[];
}

export const asObject = (value: unknown): Json =>
  typeof value === 'object' && value !== null ? (value as Json) : {};
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
