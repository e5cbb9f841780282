import type { Config } from '../../config/schema.ts';

export type Architecture = 'amd64' | 'arm64';
export type Role = 'master' | 'node';

/** A kind of VM that the cluster boots. */
export interface Consumer {
  role: Role;
  architecture: Architecture;
}

interface Located {
  name: string;
  /** Where it is published. */
  source: string;
  /** Where the cluster takes it from. With no mirror, the source. */
  destination: string;
}

/** An image as it is published on registry.k8s.io. */
export interface Entry {
  name: keyof Config['images'];
  path: string;
  tag: string;
  /** The role whose version sets the tag. */
  setBy?: Role;
  runsOn?: Role;
}

export interface Image extends Located {
  kind: 'image';
  architectures: Architecture[];
}

export interface Download extends Located {
  kind: 'download';
  architecture: Architecture;
  /** The destination of its checksum file. */
  checksum: string;
}

export interface ChecksumFile extends Located {
  kind: 'checksum';
}

export type Artifact = Image | Download | ChecksumFile;
