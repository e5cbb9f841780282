import { KuberollError } from '../core/errors.ts';
import { error, type Finding } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { locate, nameOf, pathOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { checkDownloads, goneDownloads } from '../boot/downloads.ts';
import type { Session } from '../session/session.ts';
import { findImage, imagePath } from '../machine/image.ts';
import { bootDiskOf } from '../machine/properties.ts';
import { dataDiskOf, type VmBody } from '../machine/body.ts';
import type { Check } from '../masters/checks/facts.ts';

export const checkBodies: Check = async ({ session, due, isDrafted, isStaged }) => {
  // With every VM gone already, there is nothing left to lose by trying.
  const next = isStaged ? undefined : due.find(({ master }) => master.instance)?.body;
  const findings = await Promise.all(due.map(({ body }) => checkBody(session, body)));
  return [
    ...due.flatMap(({ master }) => checkDeletable(master.instance)),
    ...findings.flat(),
    ...(next ? await checkDownloads(session, next, { isDrafted }) : []),
  ];
};

export function checkDeletable(instance?: Instance): Finding[] {
  if (!instance?.deletionProtection) return [];
  const { name, zone } = instance;
  const command = `gcloud compute instances update ${name} --zone ${nameOf(zone)} --no-deletion-protection`;
  return [
    error(
      'deletion-protection',
      `${name} is protected against deletion.`,
      `If it is meant to go, run \`${command}\`.`,
    ),
  ];
}

/** Whether Compute Engine can make this VM, as far as can be known while the old one holds its place. */
export async function checkBody(session: Session, body: VmBody): Promise<Finding[]> {
  const findings = await checkImage(session, body);
  const dataDisk = dataDiskOf(body)?.source;
  if (!dataDisk || !(await session.compute.find(dataDisk))) {
    const message = `${body.name} has no data disk with the device name master-pd, so etcd's data would go with the VM.`;
    findings.push(
      error('data-disk', message, 'If its disk is lost, run `kuberoll remove` and then `kuberoll up`.'),
    );
  }
  if (!(await session.compute.find(body.machineType))) {
    const { zone, name } = locate(body.machineType);
    findings.push(
      error('machine-type', `Zone ${zone} has no machine type ${name}.`, 'Correct `masters.machineType`.'),
    );
  }
  return findings;
}

export async function checkImage({ compute, spec }: Session, body: VmBody): Promise<Finding[]> {
  const image = bootDiskOf(body)?.sourceImage;
  if (!image)
    return [
      error('image', `The boot disk of ${body.name} was not made from an image.`, 'Set `masters.image`.'),
    ];
  try {
    await findImage(compute, imagePath(pathOf(image), spec.project));
    return [];
  } catch (thrown) {
    if (!(thrown instanceof KuberollError && thrown.code === 'image')) throw thrown;
    return [error('image', thrown.message, thrown.remedy ?? '')];
  }
}

/** Why one of these masters could not be made again as it was. */
export async function obstacleToRemaking(session: Session, formers: VmBody[]): Promise<string | undefined> {
  const ofImages = await Promise.all(formers.map((former) => checkImage(session, former)));
  if (ofImages.flat().length > 0) return 'its former image is gone';
  const gone = await goneDownloads(session, formers);
  return gone.length > 0 ? `it booted from ${listed(gone, 2)}, which cannot be had any more` : undefined;
}
