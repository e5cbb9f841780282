import { isMapping } from '../../core/collections.ts';
import { readVmYaml } from '../vm-yaml.ts';
import type { Objection } from './objection.ts';
import { unknownKey } from './unknown-key.ts';

/** The top-level keys of cloud-init's schema. */
const KEYS = `
  allow_public_ssh_keys ansible apk_repos apt apt_pipelining apt_reboot_if_required apt_update apt_upgrade
  authkey_hash autoinstall bootcmd byobu_by_default ca-certs ca_certs chef chpasswd cloud_config_modules
  cloud_final_modules cloud_init_modules create_hostname_file device_aliases disable_ec2_metadata
  disable_root disable_root_opts disk_setup drivers fan final_message fqdn fs_setup groups growpart
  grub-dpkg grub_dpkg hostname keyboard landscape launch-index locale locale_configfile lxd manage_etc_hosts
  manage_resolv_conf mcollective merge_how merge_type migrate mount_default_fields mounts
  no_ssh_fingerprints ntp output package_reboot_if_required package_update package_upgrade packages password
  phone_home power_state prefer_fqdn_over_hostname preserve_hostname puppet random_seed reporting
  resize_rootfs resolv_conf rh_subscription rpi rsyslog runcmd salt_minion snap spacewalk ssh
  ssh_authorized_keys ssh_deletekeys ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id
  ssh_key_console_blacklist ssh_keys ssh_publish_hostkeys ssh_pwauth ssh_quiet_keygen swap system_info
  timezone ubuntu_advantage ubuntu_pro updates user users vendor_data version wireguard write_files
  yum_repo_dir yum_repos zypper`
  .trim()
  .split(/\s+/);

/** Older keys that the schema lacks and the modules still read. */
const OLDER_KEYS = `
  add_apt_repo_match apt_custom_sources_list apt_ftp_proxy apt_http_proxy apt_https_proxy apt_mirror
  apt_mirror_search apt_mirror_search_dns apt_preserve_sources_list apt_proxy apt_sources disabled_handlers
  log_cfgs rsyslog_dir rsyslog_filename syslog_fix_perms unverified_modules`
  .trim()
  .split(/\s+/);

/** Flatcar and RancherOS read a `#cloud-config` with programs and keys of their own. */
const OTHER_READERS = ['coreos', 'rancher'];

const MOST_REPORTED = 20;

export const isCloudConfigKey = (key: string): boolean => KEYS.includes(key) || OLDER_KEYS.includes(key);

export function checkCloudConfig(text: string): Objection[] {
  const { data, fault, tabLine } = readVmYaml(text, 'mapping');
  if (fault)
    return [{ code: 'yaml-syntax', problem: `is not valid YAML: ${fault.reason}`, line: fault.line }];
  const keys = isMapping(data) ? Object.keys(data) : [];
  if (keys.some((key) => OTHER_READERS.includes(key))) return [];
  if (tabLine) {
    const problem = "has a tab outside quotes, which cloud-init's YAML parser refuses";
    return [{ code: 'yaml-syntax', problem, remedy: 'Use spaces.', line: tabLine }];
  }
  const lines = text.split('\n');
  const lineOf = (key: string) => lines.findIndex((line) => line.startsWith(`${key}:`)) + 1 || undefined;
  return keys
    .filter((key) => !isCloudConfigKey(key))
    .slice(0, MOST_REPORTED)
    .map((key) => ({ code: 'cloud-config-key', ...unknownKey(key, KEYS, 'cloud-init'), line: lineOf(key) }));
}
