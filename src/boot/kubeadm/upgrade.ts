import type { Config } from '../../config/schema.ts';
import type { MetadataValue } from '../../metadata/value.ts';
import type { Checksums } from '../../release/artifacts/checksums.ts';
import { resolveArtifacts } from '../../release/artifacts/resolve.ts';
import type { Architecture, Artifact } from '../../release/artifacts/types.ts';
import type { BootChange, LiveMetadata } from '../change.ts';
import { isRenderedKey, kubeadmMetadata } from './metadata.ts';
import { type BootRecord, withLiveMirrors } from './record.ts';
import { JOIN_TOKEN_KEY } from './token.ts';

export interface KubeadmUpgrade {
  config: Config;
  live: LiveMetadata;
  /** The live record, with whatever the upgrade changes in it. */
  record: BootRecord;
  given: MetadataValue[];
  version: string;
  architecture: Architecture;
}

export function artifactsFor({ config, record, version, architecture }: KubeadmUpgrade): Artifact[] {
  const roles = [{ role: record.role, architecture }];
  return resolveArtifacts(withLiveMirrors(config, record), version, {
    roles,
    etcdVersion: record.controlPlane?.etcdVersion,
  });
}

/** Renders our scripts anew. The join token stays for now: a template gets its own when it is named. */
export function upgradeKubeadm(upgrade: KubeadmUpgrade, checksums: Checksums): BootChange {
  const { config, live, record, given, version, architecture } = upgrade;
  const { role, pool } = record;
  const input = {
    role,
    pool,
    version,
    architecture,
    facts: record,
    checksums,
    joinToken: live.get(JOIN_TOKEN_KEY),
  };
  const rendered = kubeadmMetadata(config, input);
  const ours = Object.entries(rendered).filter(([key]) => !given.some((value) => value.key === key));
  return {
    values: [...ours.map(([key, text]) => ({ key, text })), ...given],
    dropped: [...live.keys()].filter((key) => isRenderedKey(key) && !(key in rendered)),
  };
}
