import { badRequest, invalid } from '../google/errors.ts';
import { checkExternalAddress } from './constraints.ts';
import { ACCESS_CONFIG, leaseExternal } from './interfaces.ts';
import { INTERNET } from './leases.ts';
import type { Compute, Request } from './state.ts';
import type { Instance, NetworkInterface } from './types.ts';

type AccessConfig = NonNullable<NetworkInterface['accessConfigs']>[number];

function interfaceOf({ query }: Request, { networkInterfaces }: Instance): NetworkInterface {
  const name = query.get('networkInterface');
  const nic = networkInterfaces.find((_, index) => name === `nic${index}`);
  if (!nic) throw invalid('networkInterface', name, 'No network interface of that name was found.');
  return nic;
}

function tellMachine({ vms }: Compute, { selfLink, networkInterfaces }: Instance): void {
  const vm = vms.get(selfLink);
  if (vm) vm.machine.externalIp = networkInterfaces[0]?.accessConfigs?.[0]?.natIP;
}

/** A running VM can give up its external address, and take another. */
export const accessConfigChanges = {
  AddAccessConfig(request: Request<AccessConfig>, instance: Instance): void {
    const { compute, body } = request;
    const nic = interfaceOf(request, instance);
    if (nic.accessConfigs?.length) throw badRequest('At most one access config is currently supported.');
    checkExternalAddress(compute, instance.selfLink);
    const natIP = leaseExternal(compute, instance.selfLink, body.natIP, 'resource.natIP');
    nic.accessConfigs = [{ ...ACCESS_CONFIG, ...body, natIP }];
    tellMachine(compute, instance);
  },
  DeleteAccessConfig(request: Request, instance: Instance): void {
    const { compute, query } = request;
    const nic = interfaceOf(request, instance);
    const name = query.get('accessConfig');
    if (nic.accessConfigs?.[0]?.name !== name)
      throw invalid('accessConfig', name, 'No access config of that name was found.');
    compute.leases.release(instance.selfLink, INTERNET);
    delete nic.accessConfigs;
    tellMachine(compute, instance);
  },
};
