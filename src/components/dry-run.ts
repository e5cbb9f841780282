import pMap from 'p-map';
import { type Addon, CORRECT_IT } from '../boot/addons.ts';
import { hasCode, KuberollError, orFailure } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { locator } from '../kube/manifests.ts';
import type { Reader } from '../session/session.ts';

const CHANGES_THE_API = /^(CustomResourceDefinition|APIService|ServiceAccount|.*(Webhook|Admission).*)$/;

/** Where new masters apply the add-ons, with rights of their own. */
interface ByMasters {
  /** They serve another minor version, which may accept what this one refuses. */
  isOtherMinor: boolean;
}

/** A server-side dry run. It cannot see what earlier objects will have changed, so with those it only warns. */
export async function dryRunAddons(
  { kube }: Reader,
  addons: Addon[],
  byMasters?: ByMasters,
): Promise<Finding[]> {
  const all = addons.flatMap(({ name, manifests }) => manifests.map((manifest) => ({ name, ...manifest })));
  const defined = all.flatMap(
    ({ object }) => (object as { spec?: { names?: { kind?: string } } }).spec?.names?.kind ?? [],
  );
  const isInDoubt =
    byMasters?.isOtherMinor || all.some(({ object }) => CHANGES_THE_API.test(object.kind ?? ''));
  const report = isInDoubt ? warning : error;
  const locate = locator(kube);
  const findings = await pMap(
    all,
    async ({ name, object, text }) => {
      const { apiVersion, kind = '' } = object;
      const place = await locate(object);
      if (!place)
        return defined.includes(kind)
          ? []
          : report(
              'addon',
              `The add-on ${name} has a ${kind}, which ${apiVersion} does not serve.`,
              CORRECT_IT,
            );
      const refusal = await orFailure(kube.dryRun(place.path, text));
      // Its namespace may be among the objects before it.
      if (!(refusal instanceof KuberollError) || hasCode(refusal, 'not-found')) return [];
      if (byMasters && hasCode(refusal, 'kube-forbidden'))
        return warning(
          'addon',
          `The add-on ${name} could not be tried out. ${refusal.message}`,
          refusal.remedy ?? CORRECT_IT,
        );
      return report(
        'addon',
        `The add-on ${name} would fail. ${refusal.message}`,
        refusal.remedy ?? CORRECT_IT,
      );
    },
    { concurrency: 8 },
  );
  return findings.flat();
}
