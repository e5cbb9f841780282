export interface Stored {
  data: Buffer;
  /** Changes with each write. */
  generation: string;
}

/** For `ifGeneration`: only if there is no such object. */
export const ABSENT = '0';

/** A cluster's own files, in a bucket or a folder. A failed condition is the error `precondition-failed`. */
export interface Store {
  /** `gs://BUCKET/CLUSTER`, or a path. */
  readonly location: string;
  /** Fails if the place exists but is not safe to use. Writes nothing. */
  inspect(): Promise<void>;
  /** Makes the place, if it is not there. */
  prepare(): Promise<void>;
  read(name: string): Promise<Stored | undefined>;
  /** Returns the new generation. */
  write(name: string, data: Buffer | string, ifGeneration?: string): Promise<string>;
  /** Succeeds if there is no such object. */
  delete(name: string, ifGeneration?: string): Promise<void>;
  /** The names that start with `prefix`, sorted. */
  list(prefix: string): Promise<string[]>;
}

export type StoreReader = Pick<Store, 'location' | 'inspect' | 'read' | 'list'>;
