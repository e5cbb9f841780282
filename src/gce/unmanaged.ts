import type { Compute } from './compute.ts';
import { pathOf } from './paths.ts';

interface Page {
  items?: { instance: string }[];
  nextPageToken?: string;
}

/** The paths of the VMs in an unmanaged instance group. Unlike other listings, this one needs a body. */
export async function instancesIn(compute: Compute, group: string): Promise<string[]> {
  const paths: string[] = [];
  let page: Page | undefined;
  do {
    const request = { body: { instanceState: 'ALL' }, params: { pageToken: page?.nextPageToken } };
    page = await compute.read<Page>(group, 'listInstances', request);
    paths.push(...(page.items ?? []).map(({ instance }) => pathOf(instance)));
  } while (page.nextPageToken);
  return paths;
}
