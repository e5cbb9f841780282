export interface Field {
  type: string;
  rule?: 'repeated';
  /** A map's. */
  keyType?: string;
}

/** A node of protos.json, the description of the API that Google's client ships. */
export interface Descriptor {
  nested?: Record<string, Descriptor>;
  fields?: Record<string, Field>;
  /** An enum's. */
  values?: Record<string, number>;
  methods?: Record<string, { requestType: string; responseType: string }>;
}

const within = (name: string, inner: Descriptor): Descriptor => ({ nested: { [name]: inner } });

/** Compute's messages and services, by name. */
export const messagesIn = (root: Descriptor) =>
  root.nested?.google?.nested?.cloud?.nested?.compute?.nested?.v1?.nested ?? {};

/** One service, and the messages that it refers to. To load all the thousands takes a client over a second. */
export function descriptorsOf(root: Descriptor, service: string): Descriptor {
  const google = root.nested?.google?.nested;
  const all = messagesIn(root);
  const nested: Record<string, Descriptor> = {};
  const names = new Set([service]);
  for (const name of names) {
    const descriptor = all[name];
    if (!descriptor) continue;
    nested[name] = descriptor;
    for (const type of typesIn(descriptor)) names.add(type.replace(/\..*/, ''));
  }
  const cloud = within('compute', within('v1', { nested }));
  return within('google', { nested: { ...google, cloud } });
}

function typesIn({ nested = {}, fields = {}, methods = {} }: Descriptor): string[] {
  return [
    ...Object.values(nested).flatMap(typesIn),
    ...Object.values(fields).map(({ type }) => type),
    ...Object.values(methods).flatMap(({ requestType, responseType }) => [requestType, responseType]),
  ];
}
