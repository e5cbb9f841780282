import { readKubeEnv } from '../boot/kube-env/text.ts';
import { API_PORT } from '../boot/kubeadm/layout.ts';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, messageOf } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import { nameOf } from '../gce/paths.ts';
import { metadataValue } from '../gce/types.ts';
import { NODES } from '../kube/nodes.ts';
import { Routes } from '../net/routes.ts';
import { vmBucket } from '../session/bucket.ts';
import type { Session } from '../session/session.ts';
import { bootRecordOf, type Located } from '../cluster/masters.ts';
import { directly, throughPod } from '../kube/routes.ts';

export interface ApiState {
  version?: string;
  /** Completes "its API server …". */
  trouble?: string;
  /** It answered, but not well. */
  isPassing?: boolean;
}

const MOST_TRIES = 4;

/** The certificate authority that a master's own API server is signed by. */
export async function authorityOf(session: Session, { vm }: Located): Promise<string | undefined> {
  const record = bootRecordOf(vm);
  if (record) return (await vmBucket(session, record).read('pki/ca.crt'))?.data.toString();
  const encoded = readKubeEnv(metadataValue(vm, 'kube-env') ?? '').get('CA_CERT');
  return encoded ? Buffer.from(encoded, 'base64').toString() : undefined;
}

/** One master's own API server, never whichever a balancer picks, and always over verified TLS. */
export class ApiServer {
  #routes?: Promise<Routes>;

  constructor(
    private readonly session: Session,
    private readonly master: Located,
    private readonly isAlone: boolean,
  ) {}

  /** For a verdict that rests on one look: an answer that may be a passing fault is asked for again. */
  async steadyState(): Promise<ApiState> {
    const { clock, signal } = this.session;
    for (let tries = 1; ; tries++) {
      const state = await this.state();
      if (!state.isPassing || tries === MOST_TRIES) return state;
      await clock.sleep(SECOND / 2, signal);
    }
  }

  async state(): Promise<ApiState> {
    try {
      const { gitVersion: version } = (tryJson((await this.#get('/version')).text) ?? {}) as {
        gitVersion?: string;
      };
      let { status } = await this.#get('/readyz');
      if (status === 401 || status === 403)
        return { trouble: `refuses the kubeconfig's credentials (${status})`, isPassing: true };
      // Before 1.16 there is only /healthz.
      if (status === 404) ({ status } = await this.#get('/healthz'));
      return status === 200 && version
        ? { version }
        : { version, trouble: `is not ready (${status})`, isPassing: true };
    } catch (error) {
      if (!hasCode(error, 'unreachable')) throw error;
      return { trouble: messageOf(error) };
    }
  }

  async #get(path: string): Promise<{ status: number; text: string }> {
    const { connection, signal } = this.session;
    const link = connection.link();
    const request = { headers: (await link).access.headers, signal, timeoutMs: 10 * SECOND };
    const routes = await (this.#routes ??= this.#findRoutes());
    return routes.send(path, request, async ({ statusCode: status, body }) => {
      // A token can lapse while a master boots.
      if (status === 401) connection.expire(link);
      return { status, text: await body.text() };
    });
  }

  async #findRoutes(): Promise<Routes> {
    const { session, master } = this;
    const { server, tls, proxyUrl } = await session.kube.access();
    if (this.isAlone && tls.rejectUnauthorized !== false)
      return new Routes([directly(session, server, tls, proxyUrl)]);

    const ca = (await authorityOf(session, master)) ?? tls.ca;
    if (!ca)
      throw failure('unreachable', "cannot be verified: the cluster's certificate authority is not known");
    // Every API server's certificate has this name, whichever addresses it lacks.
    const verified = { ...tls, ca, servername: 'kubernetes', rejectUnauthorized: true };
    if (this.isAlone) return new Routes([directly(session, server, verified, proxyUrl)]);
    const [{ networkIP, accessConfigs } = {}] = master.vm.networkInterfaces ?? [];
    const at = (address?: string) =>
      address ? [directly(session, `https://${address}`, verified, proxyUrl)] : [];
    const forwarded = throughPod(session, `kube-apiserver-${nameOf(master.path)}`, API_PORT, verified);
    return new Routes([...at(accessConfigs?.[0]?.natIP), forwarded, ...at(networkIP)]);
  }
}

/** One try through the kubeconfig: a lone master takes the API with it, so its absence is no reason to wait. */
export async function hasApi({ kube }: Session): Promise<boolean> {
  try {
    await kube.once('GET', `${NODES}?limit=1`, undefined, 10 * SECOND);
    return true;
  } catch (error) {
    if (hasCode(error, 'unreachable', 'untrusted', 'kube-rejected')) return false;
    throw error;
  }
}
