import { type Finding, notice } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import {
  describe,
  keepsCloudProviders,
  LIST_FLAGS,
  listItem,
  type Obsolete,
  obsoleteAt,
  refusalOf,
  type Setting,
} from '../../release/obsolete.ts';
import type { Program } from '../../release/removals.ts';
import { minorOf } from '../../release/version.ts';
import { editKubeEnv, readKubeEnv } from './text.ts';

// The original scripts write kube-env again for each release. Ours is a clone, so what a release removed must go.

/** Gives the text without the settings that `isDropped` names. Every other byte stays. */
type Filter = (text: string, isDropped: (setting: Setting) => boolean) => string;

const list =
  (kind: 'gates' | 'plugins'): Filter =>
  (text, isDropped) =>
    text
      .split(',')
      .filter((item) => !isDropped(listItem(kind, item)))
      .join(',');

const WORD = String.raw`(?:'[^']*'|"[^"]*"|\S)+`;
// None of these programs takes an argument that is not a flag, so a bare word is the value of the flag before it.
const ARGUMENT = new RegExp(String.raw`(\s*)(?:--([-\w]+)(?:(=|\s+(?=[^-\s]))(${WORD})?)?|${WORD})`, 'g');

const flags =
  (program: Program): Filter =>
  (text, isDropped) =>
    text.replace(ARGUMENT, (whole: string, gap: string, flag?: string, joint = '', word: string = '') => {
      if (!flag) return whole;
      const name = flag.replaceAll('_', '-');
      const [, quote = '', value = word] = /^(['"])(.*)\1$/.exec(word) ?? [];
      const kind = LIST_FLAGS[name];
      if (!kind) return isDropped({ kind: program, name, value }) ? '' : whole;
      const rest = list(kind)(value, isDropped);
      return rest === value ? whole : rest && `${gap}--${flag}${joint}${quote}${rest}${quote}`;
    });

/** The `featureGates` of a KubeletConfiguration, one to a line as the original scripts write them. */
const kubeletConfig: Filter = (text, isDropped) =>
  text.replace(/^(featureGates:[ \t]*\r?\n)((?:[ \t].*(?:\r?\n|$))+)/m, (_, head: string, block: string) => {
    const rest = block.replace(
      /^\s+['"]?(\w+)['"]?: *(\w+).*(\r?\n|$)/gm,
      (line, name: string, value: string) => (isDropped({ kind: 'gates', name, value }) ? '' : line),
    );
    return rest && head + rest;
  });

const VARIABLES: Record<string, Filter> = {
  KUBELET_ARGS: flags('kubelet'),
  APISERVER_TEST_ARGS: flags('kube-apiserver'),
  CONTROLLER_MANAGER_TEST_ARGS: flags('kube-controller-manager'),
  KUBE_CONTROLLER_MANAGER_TEST_ARGS: flags('kube-controller-manager'),
  SCHEDULER_TEST_ARGS: flags('kube-scheduler'),
  KUBEPROXY_TEST_ARGS: flags('kube-proxy'),
  FEATURE_GATES: list('gates'),
  ADMISSION_CONTROL: list('plugins'),
  CONTAINER_RUNTIME: (value, isDropped) =>
    value === 'docker' && isDropped({ kind: 'kubelet', name: 'container-runtime', value }) ? '' : value,
};

/** Read on masters alone, though the original scripts give some of them to nodes too. */
const OF_MASTERS = /^(APISERVER|(KUBE_)?CONTROLLER_MANAGER|SCHEDULER)_TEST_ARGS$|^ADMISSION_CONTROL$/;

export const KUBELET_CONFIG = 'kubelet-config';

export interface Cleaning {
  role: 'master' | 'node';
  version: string;
  kubeEnv: string;
  kubeletConfig?: string;
  /** Whether the user has given this variable, or `kubelet-config`, for this run. What they gave is never edited. */
  isGiven: (key: string) => boolean;
}

/** Drops the inherited settings that `version` does not start with, and refuses those that the user gave. */
export function dropObsolete(cleaning: Cleaning) {
  const { role, version, isGiven } = cleaning;
  const findings: Finding[] = [];
  const hasProviders = keepsCloudProviders(
    minorOf(version),
    `${cleaning.kubeEnv}\n${cleaning.kubeletConfig ?? ''}`,
  );

  function clean(key: string, text: string, filter: Filter): string {
    const dropped: Obsolete[] = [];
    const cleaned = filter(text, (setting) => {
      const obsolete = obsoleteAt(minorOf(version), setting);
      if (!obsolete || (hasProviders && setting.name === 'cloud-provider')) return false;
      const where = `The ${role}s' ${key}`;
      if (isGiven(key)) findings.push(refusalOf(obsolete, `${where}, as you give it,`));
      else if (obsolete.migration) findings.push(refusalOf(obsolete, where, howToSet(key)));
      else dropped.push(obsolete);
      return dropped.includes(obsolete);
    });
    if (dropped.length === 0) return text;
    const what = listed(dropped.map(describe), Infinity);
    const message = `The ${role}s' ${key} loses ${what}, which ${version} does not start with.`;
    findings.push(notice('removed-setting', message));
    return cleaned;
  }

  const changes = [...readKubeEnv(cleaning.kubeEnv)].flatMap(([key, value]) => {
    const filter = Object.hasOwn(VARIABLES, key) ? VARIABLES[key] : undefined;
    const isRead = role === 'master' || !OF_MASTERS.test(key);
    return filter && isRead ? [[key, clean(key, value, filter)] as const] : [];
  });
  return {
    kubeEnv: editKubeEnv(cleaning.kubeEnv, Object.fromEntries(changes)),
    kubeletConfig: cleaning.kubeletConfig && clean(KUBELET_CONFIG, cleaning.kubeletConfig, kubeletConfig),
    findings,
  };
}

const howToSet = (key: string) => `Then give ${key} its new value under \`kubeEnv\` in cluster.yaml.`;
