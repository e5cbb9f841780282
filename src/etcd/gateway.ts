import { createInterface } from 'node:readline';
import { MINUTE, SECOND } from '../core/duration.ts';
import { failure, type KuberollError, unless } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import type { Response } from '../net/http.ts';
import type { Routes } from '../net/routes.ts';

// Ids and indexes have 64 bits, so they stay the decimal text that etcd sends: a rounded id names no
// member, and etcd then answers just as it does for one that has been removed.

export interface ListedMember {
  ID: string;
  /** Absent until the member has started. */
  name?: string;
  peerURLs?: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

export interface Status {
  header: { cluster_id: string; member_id: string; revision?: string };
  version: string;
  leader?: string;
  raftIndex?: string;
  raftAppliedIndex?: string;
  isLearner?: boolean;
  errors?: string[];
}

interface Failure {
  code?: number;
  message?: string;
}

const CALL_MS = 10 * SECOND;
const GRPC_NOT_FOUND = 5;

/** One etcd member, through its JSON gateway. Its failures complete "NAME …". */
export class Gateway {
  constructor(
    readonly name: string,
    private readonly routes: Routes,
    private readonly signal: AbortSignal,
  ) {}

  status(): Promise<Status> {
    return this.#read('maintenance/status');
  }

  /** Status and member list are answered without a quorum too. This is not. */
  isHealthy(): Promise<boolean> {
    return this.routes.send('/health', { signal: this.signal, timeoutMs: CALL_MS }, async ({ body }) => {
      const reply = tryJson(await body.text()) as { health?: unknown } | undefined;
      return String(reply?.health) === 'true';
    });
  }

  /** In Prometheus' text format. */
  metrics(): Promise<string> {
    return this.routes.send('/metrics', { signal: this.signal, timeoutMs: CALL_MS }, ({ body }) =>
      body.text(),
    );
  }

  async members(): Promise<ListedMember[]> {
    return (await this.#read<{ members?: ListedMember[] }>('cluster/member/list')).members ?? [];
  }

  async remove(id: string): Promise<void> {
    await this.#call('cluster/member/remove', { ID: id });
  }

  /** Only the leader can be asked. */
  async handLeadershipTo(id: string): Promise<void> {
    await this.#call('maintenance/transfer-leadership', { targetID: id });
  }

  /** The database, followed by its SHA-256. */
  snapshot(): Promise<Buffer> {
    return this.#post('maintenance/snapshot', {}, MINUTE, async ({ body }) => {
      const parts: Buffer[] = [];
      for await (const line of createInterface({ input: body })) {
        const { result, error } = (tryJson(line) ?? {}) as { result?: { blob?: string }; error?: Failure };
        if (error) throw refusal(error);
        parts.push(Buffer.from(result?.blob ?? '', 'base64'));
      }
      return Buffer.concat(parts);
    });
  }

  /** One passing fault should not condemn a member. */
  async #read<T>(method: string): Promise<T> {
    return (await unless(['etcd-refused'], this.#call<T>(method))) ?? this.#call<T>(method);
  }

  #call<T>(method: string, body = {}): Promise<T> {
    return this.#post(method, body, CALL_MS, async (response) => (await response.body.json()) as T);
  }

  #post<T>(method: string, body: object, timeoutMs: number, read: (response: Response) => Promise<T>) {
    const request = { method: 'POST', body: JSON.stringify(body), signal: this.signal, timeoutMs };
    return this.routes.send(`/v3/${method}`, request, async (response) => {
      if (response.statusCode === 200) return read(response);
      const text = await response.body.text();
      const failure = tryJson(text) as Failure | undefined;
      if (failure?.code) throw refusal(failure);
      const isOld = response.statusCode === 404;
      throw refusal({ message: isOld ? 'no JSON gateway, which takes etcd 3.4' : text.trim().slice(0, 200) });
    });
  }
}

/** By gRPC code: the HTTP status for one code differs between releases. */
function refusal({ code, message = 'no explanation' }: Failure): KuberollError {
  return failure(code === GRPC_NOT_FOUND ? 'no-member' : 'etcd-refused', `answered: ${message}`);
}
