import { isCloudConfigKey } from './cloud-config.ts';

/** What a value's first lines show it to be, whatever key it is under. */
export type Format = keyof typeof FORMATS;

const FORMATS = {
  'a cloud-config': /^#cloud-config/i,
  'a list of URLs for cloud-init': /^#include(-once)?\s+(#.*\n\s*)*\w+:\/\//i,
  'a Jinja template for cloud-init': /^## template: jinja/i,
  'a MIME message for cloud-init': /^(From .*\n)?(content-type: *multipart\/|mime-version:)/i,
  'an Ignition config': /^\{(?=\s*")[^]*"ignition"\s*:\s*\{/i,
  'a Butane config': /^((#.*|---|version: .*)?\r?\n)*variant: *["']?(fcos|flatcar|openshift|r4e|fiot)\b/,
  'a PowerShell script': /^(<#|#ps1|#requires -|<powershell>)/i,
  'a batch file': /^@echo off\b/i,
  'a Linux script': /^#! *\/(?!.*\b(pwsh|powershell)\b)/,
  Markdown: /^```/,
};

/** Enough for a licence in comments, and little enough that no pattern is slow. */
const HEAD = 4096;

export function formatOf(text: string): Format | undefined {
  const start = text.trimStart();
  const head = start.startsWith('{') ? start : start.slice(0, HEAD);
  const format = (Object.keys(FORMATS) as Format[]).find((name) => FORMATS[name].test(head));
  if (format) return format;
  const firstKey = /^(?:(?:#.*|---)?\r?\n)*([\w-]+):(\s|$)/.exec(head)?.[1];
  return firstKey && isCloudConfigKey(firstKey) ? 'a cloud-config' : undefined;
}
