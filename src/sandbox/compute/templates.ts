import { invalid, required } from '../google/errors.ts';
import { deviceNameOf } from './attachments.ts';
import { findImage } from './catalog.ts';
import { checkMayActAs } from './instances.ts';
import { ACCESS_CONFIG, networkOf } from './interfaces.ts';
import { checkMetadata, checkProperties, storedMetadata, storedScheduling } from './rules.ts';
import type { Collection, Request } from './state.ts';
import type { Store } from './store.ts';
import type { AttachedDisk, Given, NetworkInterface, Properties, Template } from './types.ts';

const AT = 'resource.properties';

function checkBareName(value: string | undefined, field: string): void {
  if (value?.includes('/')) throw invalid(field, value, 'A template takes a name here, not a URL.');
}

function storedDisk(store: Store, disk: AttachedDisk, index: number) {
  const at = `${AT}.disks[${index}]`;
  const params = disk.initializeParams;
  checkBareName(disk.source, `${at}.source`);
  checkBareName(params?.diskType, `${at}.initializeParams.diskType`);
  // A family is kept as it was given, and so names another image whenever a new one is published.
  if (params?.sourceImage)
    findImage(store, store.link('images', params.sourceImage, `${at}.initializeParams.sourceImage`));
  const defaults = { type: 'PERSISTENT', mode: 'READ_WRITE', deviceName: deviceNameOf(disk, index) };
  return { ...defaults, ...disk, kind: 'compute#attachedDisk', index };
}

function storedInterface(store: Store, nic: NetworkInterface, index: number) {
  const { network, named: subnetwork } = networkOf(store, nic, `${AT}.networkInterfaces[${index}]`);
  return {
    ...nic,
    kind: 'compute#networkInterface',
    name: `nic${index}`,
    network: network.selfLink,
    subnetwork: subnetwork?.selfLink,
    accessConfigs: nic.accessConfigs?.map((config) => ({ ...ACCESS_CONFIG, ...config })),
  };
}

function insert(request: Request<Given<Template>>): void {
  const { compute, scope, body } = request;
  const { store, settings } = compute;
  const { properties } = body;
  if (!properties) throw required(AT);
  if (!compute.seeding) checkMetadata(properties.metadata ?? {}, settings.metadataLimit, `${AT}.metadata`);
  checkProperties(properties, AT);
  checkBareName(properties.machineType, `${AT}.machineType`);
  for (const [index, { acceleratorType }] of properties.guestAccelerators?.entries() ?? [])
    checkBareName(acceleratorType, `${AT}.guestAccelerators[${index}].acceleratorType`);
  checkMayActAs(request, properties);
  // Secure tags are input only.
  const { resourceManagerTags, ...shown } = properties as Properties & { resourceManagerTags?: object };
  store.add('instanceTemplates', scope, {
    description: '',
    ...body,
    // What is read back is never quite what was sent.
    properties: {
      ...shown,
      scheduling: storedScheduling(properties),
      disks: properties.disks?.map((disk, index) => storedDisk(store, disk, index)),
      networkInterfaces: properties.networkInterfaces?.map((nic, index) =>
        storedInterface(store, nic, index),
      ),
      metadata: storedMetadata(properties.metadata),
    },
  });
}

export const instanceTemplates = { insert } satisfies Collection<Template>;
