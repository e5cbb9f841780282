import { unique } from '../core/collections.ts';
import { failure, hasCode, type KuberollError, messageOf } from '../core/errors.ts';
import type { Gateway, ListedMember, Status } from './gateway.ts';
import type { EtcdView, Member } from './view.ts';

/** A gateway, and the host at which the member behind it is expected. */
export interface Endpoint {
  gateway: Gateway;
  addresses: string[];
}

interface Answer extends Endpoint {
  status?: Status;
  trouble?: string;
}

const REMEDY =
  'Check that etcd runs, and that this user may port-forward in kube-system, or give `etcd.endpoints` in cluster.yaml.';

/** One etcd cluster. */
export class Etcd {
  readonly #byMember = new Map<string, Gateway>();

  constructor(
    /** `etcd`, or what tells a second one from it. */
    readonly name: string,
    private readonly endpoints: Endpoint[],
    /** Opens an endpoint at a URL that a member advertises, where that can be done. */
    private readonly endpointAt?: (url: string) => Endpoint,
    /** For when no member answers. */
    private readonly remedy = REMEDY,
  ) {}

  /** The gateway of a member that the last `observe` heard from. */
  gatewayOf({ id, name }: Member): Gateway {
    const gateway = this.#byMember.get(id);
    if (gateway) return gateway;
    throw failure('etcd-unreachable', `etcd member ${name} does not answer.`, REMEDY);
  }

  /** Asks every member for itself. */
  async observe(): Promise<EtcdView> {
    const answers = await Promise.all(this.endpoints.map(ask));
    const members = await this.#list(answers);
    answers.push(...(await Promise.all(this.#endpointsOf(members, answers).map(ask))));
    const clusterId = this.#clusterOf(answers);
    await noteLaggards(answers);
    for (const { gateway, status } of answers) {
      if (status) this.#byMember.set(status.header.member_id, gateway);
    }
    return { clusterId, members: members.map((member) => judge(member, answers)) };
  }

  /** From the member best placed to know. */
  async #list(answers: Answer[]): Promise<ListedMember[]> {
    const rank = ({ status, trouble }: Answer) => (trouble ? 2 : leads(status) ? 0 : 1);
    const [best] = answers
      .filter(({ status }) => status && !status.isLearner)
      .sort((a, b) => rank(a) - rank(b));
    if (!best) throw this.#unreachable(answers.map(({ gateway, trouble }) => `${gateway.name} ${trouble}`));
    const members = await best.gateway.members().catch((error: unknown) => {
      throw this.#unreachable([`${best.gateway.name} ${troubleIn(error)}`]);
    });
    if (members.length > 0) return members;
    throw failure(
      'etcd-empty',
      `${best.gateway.name} lists no etcd member at all, not even itself.`,
      'Check that this address is etcd itself, and not a proxy in front of it.',
    );
  }

  #endpointsOf(members: ListedMember[], answers: Answer[]): Endpoint[] {
    const unasked = members.filter((member) => !answerOf(member, answers));
    return unasked.flatMap(({ clientURLs: [url] = [] }) => (url && this.endpointAt?.(url)) || []);
  }

  #clusterOf(answers: Answer[]): string {
    const heard = answers.filter(({ status }) => status);
    const [id = '', ...others] = unique(heard.map(({ status }) => status?.header.cluster_id));
    if (others.length === 0) return id;
    const ids = heard.map(({ gateway, status }) => `${gateway.name} is in ${status?.header.cluster_id}`);
    throw failure(
      'etcd-split',
      `These are not members of one etcd cluster: ${ids.join(', ')}.`,
      'Correct `etcd.endpoints`, or stop the VM that does not belong.',
    );
  }

  #unreachable(causes: string[]): KuberollError {
    const message = `No member of ${this.name} answers: ${causes.join('; ')}.`;
    return failure('etcd-unreachable', message, this.remedy);
  }
}

const leads = (status?: Status) => status !== undefined && status.leader === status.header.member_id;

function troubleIn(error: unknown): string {
  if (hasCode(error, 'unreachable', 'etcd-refused')) return messageOf(error);
  throw error;
}

async function ask(endpoint: Endpoint): Promise<Answer> {
  let status: Status | undefined;
  try {
    status = await endpoint.gateway.status();
    if (!status.leader) return { ...endpoint, status, trouble: 'knows no leader' };
    if (status.errors?.length) return { ...endpoint, status, trouble: `reports ${status.errors.join(', ')}` };
    const isHealthy = status.isLearner || (await endpoint.gateway.isHealthy());
    return { ...endpoint, status, trouble: isHealthy ? undefined : 'fails its health check' };
  } catch (error) {
    return { ...endpoint, status, trouble: troubleIn(error) };
  }
}

/** The log grows while members are asked, so one that seems behind is asked again, against the same index. */
async function noteLaggards(answers: Answer[]): Promise<void> {
  const leaderIndex = BigInt(answers.find(({ status }) => leads(status))?.status?.raftIndex ?? 0);
  const lagOf = (status?: Status) => leaderIndex - BigInt(status?.raftAppliedIndex ?? status?.raftIndex ?? 0);
  for (const answer of answers.filter(({ status, trouble }) => !trouble && lagOf(status) > 0)) {
    const again = await ask(answer);
    const lag = lagOf(again.status);
    answer.trouble = again.trouble ?? (lag > 0 ? `is behind the leader by ${lag} of its entries` : undefined);
  }
}

function answerOf({ ID, peerURLs = [] }: ListedMember, answers: Answer[]): Answer | undefined {
  const hosts = peerURLs.map((url) => new URL(url).hostname);
  return (
    answers.find(({ status }) => status?.header.member_id === ID) ??
    answers.find(({ status, addresses }) => !status && hosts.some((host) => addresses.includes(host)))
  );
}

function judge(listed: ListedMember, answers: Answer[]): Member {
  const { ID: id, name, peerURLs: peerUrls = [], isLearner = false } = listed;
  const { status, trouble } = answerOf(listed, answers) ?? { trouble: 'does not answer' };
  return {
    id,
    name: name || id,
    peerUrls,
    isLearner,
    isLeader: leads(status),
    version: status?.version,
    trouble: name ? trouble : 'has not started',
  };
}
