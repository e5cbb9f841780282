import { randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { SECOND } from '../../../core/duration.ts';
import type { Store } from '../model/store.ts';
import { isBootstrapToken } from '../registration.ts';
import { Failure } from './status.ts';

export interface User {
  name: string;
  isAdmin: boolean;
}

export const ANONYMOUS: User = { name: 'system:anonymous', isAdmin: false };
const ADMIN_GROUPS = ['system:masters', 'kubeadm:cluster-admins'];

export const unauthorized = (): Failure => new Failure(401, 'Unauthorized');

/** Like the real server, this looks at the certificate's dates on every request, not once a connection. */
function holderOf(socket: TLSSocket, now: number): User | undefined {
  const cert = socket.getPeerX509Certificate();
  if (!cert) return ANONYMOUS;
  if (!socket.authorized || Date.parse(cert.validTo) < now) return undefined;
  const parts = cert.subject.split('\n');
  const name = parts.find((part) => part.startsWith('CN='))?.slice(3) ?? '';
  return { name, isAdmin: ADMIN_GROUPS.some((group) => parts.includes(`O=${group}`)) };
}

/** Who is asking, and what they may do. Administrators may do all that is not `forbidden`; others nothing. */
export class Access {
  private readonly expiries = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly options: { tokenSeconds?: number; forbidden?: string[] },
  ) {}

  issueToken(seconds = this.options.tokenSeconds ?? Infinity): string {
    const token = randomBytes(16).toString('hex');
    this.expiries.set(token, this.store.now() + seconds * SECOND);
    return token;
  }

  expireTokens(): void {
    this.expiries.clear();
  }

  identify({ headers, socket }: { headers: IncomingHttpHeaders; socket: Socket }): User {
    const holder = holderOf(socket as TLSSocket, this.store.now());
    const token = /^Bearer (.+)$/i.exec(headers.authorization ?? '')?.[1];
    if (holder && (holder !== ANONYMOUS || !token)) return holder;
    if (this.store.now() < (this.expiries.get(token ?? '') ?? 0)) return { name: 'admin', isAdmin: true };
    if (isBootstrapToken(this.store, token))
      return { name: `system:bootstrap:${token?.slice(0, 6)}`, isAdmin: false };
    throw unauthorized();
  }

  /** `resource` includes any subresource: `pods/eviction`. */
  allows(user: User, verb: string, resource: string): boolean {
    return user.isAdmin && !this.options.forbidden?.includes(`${verb} ${resource}`);
  }

  demand(user: User, verb: string, resource: string): void {
    if (this.allows(user, verb, resource)) return;
    throw new Failure(
      403,
      `${resource} is forbidden: User "${user.name}" cannot ${verb} resource "${resource}"`,
    );
  }
}
