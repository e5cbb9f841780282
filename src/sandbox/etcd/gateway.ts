import { tryJson } from '../../core/json.ts';
import type { Api, Call, Reply } from '../http.ts';
import { EtcdError, GRPC, type Ensemble, type Member } from './ensemble.ts';

/** A running member, and the cluster that it belongs to. */
export interface Server {
  ensemble: Ensemble;
  member: Member;
  snapshot: () => Buffer;
}

interface Body {
  ID?: unknown;
  targetID?: unknown;
  peerURLs?: string[];
  isLearner?: boolean;
  linearizable?: boolean;
}

const HTTP_STATUS = new Map([
  [GRPC.unknown, 500],
  [GRPC.invalidArgument, 400],
  [GRPC.notFound, 404],
  [GRPC.failedPrecondition, 400],
  [GRPC.unimplemented, 501],
  [GRPC.unavailable, 503],
]);
const BLOB = 32 * 1024;
const QUOTA = 2 ** 31;
const MUTATIONS = /\/(add|remove|promote|transfer-leadership)$/;

function idOf(value: unknown = '0'): string {
  const id = typeof value === 'number' || typeof value === 'string' ? String(value) : '';
  if (!/^\d+$/.test(id)) throw new EtcdError(GRPC.invalidArgument, 'invalid value for uint64 field');
  return id;
}

/** Like all of the gateway's replies, this leaves out what is empty, zero or false. */
function shown({ id, name, peerUrl, clientUrl, isLearner }: Member) {
  return {
    ID: id,
    name,
    peerURLs: [peerUrl],
    clientURLs: clientUrl && [clientUrl],
    isLearner: isLearner || undefined,
  };
}

function headerOf({ ensemble, member }: Server) {
  return { cluster_id: ensemble.id, member_id: member.id, raft_term: String(ensemble.term) };
}

function membership(server: Server) {
  const members = server.ensemble.members.toSorted((a, b) => (BigInt(a.id) < BigInt(b.id) ? -1 : 1));
  return { header: headerOf(server), members: members.map(shown) };
}

function status(server: Server) {
  const { ensemble, member } = server;
  const index = String(member.stuckAt ?? ensemble.index);
  return {
    header: { ...headerOf(server), revision: String(ensemble.revision()) },
    version: member.version,
    dbSize: String(ensemble.dbSize),
    dbSizeInUse: String(ensemble.dbSize),
    leader: ensemble.leader?.id,
    raftIndex: index,
    raftAppliedIndex: index,
    raftTerm: String(ensemble.term),
    errors: ensemble.leader ? undefined : ['etcdserver: no leader'],
    isLearner: member.isLearner || undefined,
  };
}

function add(server: Server, { peerURLs: [peerUrl = ''] = [], isLearner = false }: Body) {
  if (!/^https?:\/\/[^/]+:\d+$/.test(peerUrl))
    throw new EtcdError(GRPC.invalidArgument, 'given member URLs are invalid');
  return { member: shown(server.ensemble.add(peerUrl, isLearner)), ...membership(server) };
}

function snapshotLines(bytes: Buffer): string {
  const starts = Array.from({ length: Math.ceil((bytes.length - 32) / BLOB) }, (_, index) => index * BLOB);
  const blobs = [
    ...starts.map((start) => bytes.subarray(0, -32).subarray(start, start + BLOB)),
    bytes.subarray(-32),
  ];
  return blobs.map((blob) => `${JSON.stringify({ result: { blob: blob.toString('base64') } })}\n`).join('');
}

const METHODS: Record<string, (server: Server, body: Body) => unknown> = {
  '/v3/cluster/member/list'(server, { linearizable }) {
    if (linearizable) server.ensemble.demandLeader();
    return server.ensemble.faults.has('empty-list') ? { header: headerOf(server) } : membership(server);
  },
  '/v3/cluster/member/add': add,
  '/v3/cluster/member/remove'(server, { ID }) {
    if (!server.ensemble.faults.has('ignores-removal')) server.ensemble.remove(idOf(ID));
    return membership(server);
  },
  '/v3/cluster/member/promote'(server, { ID }) {
    server.ensemble.promote(idOf(ID));
    return membership(server);
  },
  '/v3/maintenance/status': status,
  '/v3/maintenance/alarm'(server) {
    server.ensemble.demandLeader();
    return { header: headerOf(server) };
  },
  '/v3/maintenance/transfer-leadership'({ ensemble, member }, { targetID }) {
    // etcd waits for ever for a member that is down to take over.
    return ensemble.moveLeader(member, idOf(targetID)) ? {} : new Promise(() => {});
  },
  '/v3/maintenance/snapshot'({ ensemble, snapshot }) {
    return snapshotLines(ensemble.faults.has('bad-snapshot') ? snapshot().fill(0, 0, 1) : snapshot());
  },
};

function health({ ensemble, member }: Server): Reply {
  const isHealthy = ensemble.serves(member);
  const body = JSON.stringify({ health: String(isHealthy), reason: isHealthy ? '' : 'RAFT NO LEADER' });
  return { status: isHealthy ? 200 : 503, body };
}

function metrics({ ensemble: { dbSize } }: Server): Reply {
  const gauges = {
    etcd_mvcc_db_total_size_in_bytes: dbSize,
    etcd_mvcc_db_total_size_in_use_in_bytes: dbSize,
    etcd_server_quota_backend_bytes: QUOTA,
  };
  const lines = Object.entries(gauges).map(([name, value]) => `${name} ${value.toExponential()}\n`);
  return { status: 200, body: lines.join('') };
}

async function route(server: Server, { method, url: { pathname }, body }: Call): Promise<Reply> {
  const { version = '', isLearner } = server.member;
  if (pathname === '/health') return health(server);
  if (pathname === '/metrics') return metrics(server);
  if (pathname === '/version')
    return { status: 200, body: { etcdserver: version, etcdcluster: version.replace(/\d+$/, '0') } };
  // The gateway took this prefix in 3.4.
  const handler = /^(2\.|3\.[0-3]\.)/.test(version) ? undefined : METHODS[pathname];
  if (!handler) return { status: 404, body: '404 page not found\n' };
  if (method !== 'POST') throw new EtcdError(GRPC.unimplemented, 'Method Not Allowed');
  if (isLearner && handler !== status) throw new EtcdError(GRPC.unavailable, 'rpc not supported for learner');
  const parsed = body.length > 0 ? (tryJson(body.toString()) as Body | undefined) : {};
  if (!parsed) throw new EtcdError(GRPC.invalidArgument, 'the body is not JSON');
  return {
    status: 200,
    headers: { 'content-type': 'application/json' },
    body: await handler(server, parsed),
  };
}

/** One member's JSON gateway. */
export function gatewayApi(server: Server): Api {
  return {
    name: 'etcd',
    handle: (call) =>
      route(server, call).catch((error: unknown) => {
        if (!(error instanceof EtcdError)) throw error;
        return {
          status: HTTP_STATUS.get(error.code) ?? 500,
          body: { code: error.code, message: error.message },
        };
      }),
    refuse(status, _reason, message) {
      const code = [...HTTP_STATUS].find(([, http]) => http === status)?.[0] ?? GRPC.unknown;
      return { status, body: { code, message } };
    },
    mutates: ({ url }) => MUTATIONS.test(url.pathname),
  };
}
