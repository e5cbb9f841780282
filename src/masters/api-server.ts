import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { bootOf } from '../boot/boot.ts';
import { API_PORT } from '../boot/layout.ts';
import type { Located } from '../cluster/masters.ts';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, messageOf } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import { nameOf } from '../gce/paths.ts';
import { Routes } from '../net/routes.ts';
import type { Reader } from '../session/session.ts';
import { directly, identityOf, keeper, throughPod } from './routes.ts';

export interface ApiState {
  version?: string;
  /** Completes "its API server …". */
  trouble?: string;
  /** It answered, but not well. */
  isPassing?: boolean;
}

/** The ways to one server, and the certificate that it last showed. */
interface Reach {
  routes: Routes;
  seen: { certificate?: PeerCertificate };
}

const MOST_TRIES = 4;

const keptReach = keeper<Reach>();

/** One master's own API server, never whichever a balancer picks, and always over verified TLS. */
export class ApiServer {
  constructor(
    private readonly reader: Reader,
    private readonly master: Located,
    private readonly isAlone: boolean,
  ) {}

  /** For a verdict that rests on one look: an answer that may be a passing fault is asked for again. */
  async steadyState(): Promise<ApiState> {
    const { clock, signal } = this.reader;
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

  /** When the certificate that it serves ends. kubeadm issues a master's others together with it. */
  async certificateExpiry(): Promise<number> {
    return Date.parse((await this.#get('/version')).certificate?.valid_to ?? '');
  }

  /** In Prometheus' text format. */
  async metrics(): Promise<string> {
    const { status, text } = await this.#get('/metrics');
    if (status === 200) return text;
    const message = `The API server of ${nameOf(this.master.path)} refused GET /metrics (${status}).`;
    throw failure('kube-rejected', message, 'That takes the right to get the non-resource URL /metrics.');
  }

  async #get(path: string) {
    const { connection, signal } = this.reader;
    const link = connection.link();
    const request = { headers: (await link).access.headers, signal, timeoutMs: 10 * SECOND };
    const { routes, seen } = await keptReach(link, [...identityOf(this.master), this.isAlone], async () => {
      const fresh = {};
      return { routes: await this.#findRoutes(fresh), seen: fresh };
    });
    return routes.send(path, request, async ({ statusCode: status, body }) => {
      // A token can lapse while a master boots.
      if (status === 401) connection.expire(link);
      return { status, text: await body.text(), ...seen };
    });
  }

  async #findRoutes(seen: Reach['seen']): Promise<Routes> {
    const { reader, master } = this;
    const { server, tls: given, proxyUrl } = await reader.kube.access();
    const tls = {
      ...given,
      checkServerIdentity: (host: string, certificate: PeerCertificate) =>
        checkServerIdentity(host, (seen.certificate = certificate)),
    };
    if (this.isAlone && tls.rejectUnauthorized !== false)
      return new Routes([directly(reader, server, tls, proxyUrl)]);

    const ca = (await bootOf(master.vm).controlPlane?.authority(reader)) ?? tls.ca;
    if (!ca)
      throw failure('unreachable', "cannot be verified: the cluster's certificate authority is not known");
    // Every API server's certificate has this name, whichever addresses it lacks.
    const verified = { ...tls, ca, servername: 'kubernetes', rejectUnauthorized: true };
    if (this.isAlone) return new Routes([directly(reader, server, verified, proxyUrl)]);
    const [{ networkIP, accessConfigs } = {}] = master.vm.networkInterfaces ?? [];
    const at = (address?: string) =>
      address ? [directly(reader, `https://${address}`, verified, proxyUrl)] : [];
    const forwarded = throughPod(reader, `kube-apiserver-${nameOf(master.path)}`, API_PORT, verified);
    return new Routes([...at(accessConfigs?.[0]?.natIP), forwarded, ...at(networkIP)]);
  }
}
