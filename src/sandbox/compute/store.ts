import { randomBytes } from 'node:crypto';
import { ApiError, invalid, required } from '../google/errors.ts';
import type { Project } from '../google/project.ts';
import type { Time } from '../timers.ts';
import { isRegion, isZone, pathOf, ROOT, scopeOf } from './links.ts';
import type { Kind, Resource, Resources } from './types.ts';

type Stamp = 'kind' | 'id' | 'selfLink' | 'creationTimestamp' | 'zone';

export const newFingerprint = () => randomBytes(8).toString('base64');

export const kindName = (kind: Kind) => `compute#${kind.replace(/(?<=ss)es$|s$/, '')}`;

export function notFound(link: string): ApiError {
  return new ApiError(404, 'notFound', `The resource '${pathOf(link)}' was not found`, 'RESOURCE_NOT_FOUND');
}

export function alreadyExists(link: string): ApiError {
  const message = `The resource '${pathOf(link)}' already exists`;
  return new ApiError(409, 'alreadyExists', message, 'RESOURCE_ALREADY_EXISTS');
}

/** Every Compute resource, by kind and link. */
export class Store {
  /** The project's own link. */
  readonly home: string;
  readonly global: string;
  private readonly kinds = new Map<Kind, Map<string, Resource>>();
  // Above 2^53, so that a client which reads an id as a number is found out.
  private lastId = 7_000_000_000_000_000_001n;

  constructor(
    private readonly project: Project,
    private readonly time: Time,
  ) {
    this.home = `${ROOT}projects/${project.id}`;
    this.global = `${this.home}/global`;
  }

  /** The present. Compute Engine writes its times in Pacific time. */
  timestamp(): string {
    return new Date(this.time.now() - 8 * 3_600_000).toISOString().replace('Z', '-08:00');
  }

  zone(name: string): string {
    return `${this.home}/zones/${name}`;
  }

  newId(): string {
    return String((this.lastId += 2n));
  }

  get<K extends Kind>(kind: K, link: string | undefined): Resources[K] | undefined {
    return this.of(kind).get(link ?? '');
  }

  need<K extends Kind>(kind: K, link: string): Resources[K] {
    const resource = this.get(kind, link);
    if (!resource) throw notFound(link);
    return resource;
  }

  all<K extends Kind>(kind: K, scope?: string): Resources[K][] {
    const all = [...this.of(kind).values()];
    return scope ? all.filter(({ selfLink }) => scopeOf(selfLink) === scope) : all;
  }

  add<K extends Kind>(kind: K, scope: string, given: Omit<Resources[K], Stamp>): Resources[K] {
    const selfLink = `${scope}/${kind}/${(given as { name: string }).name}`;
    if (this.get(kind, selfLink)) throw alreadyExists(selfLink);
    const resource = {
      ...given,
      kind: kindName(kind),
      id: this.newId(),
      selfLink,
      creationTimestamp: this.timestamp(),
      ...(isZone(scope) && { zone: scope }),
      ...(isRegion(scope) && { region: scope }),
    } as Resources[K];
    this.of(kind).set(selfLink, resource);
    return resource;
  }

  remove(kind: Kind, link: string): void {
    this.of(kind).delete(link);
  }

  /** The link meant by a full or partial URL in `field`. A bare name is not a URL. */
  link(kind: Kind, reference: string | undefined, field: string): string {
    if (!reference) throw required(field);
    // The cloud controller names a target pool's instances from `/zones/` on.
    const form = `^(?:(?:https?://[^/]+/compute/\\w+)?/?projects/([^/]+)/|/)?((?:global|(?:zones|regions)/[^/]+)/${kind}/.+)$`;
    const [, project = this.project.id, path] = new RegExp(form).exec(reference) ?? [];
    if (!path) throw invalid(field, reference, 'The URL is malformed.');
    return `${ROOT}projects/${this.project.isNamed(project) ? this.project.id : project}/${path}`;
  }

  /** The resource that `field` refers to. */
  follow<K extends Kind>(kind: K, reference: string | undefined, field: string): Resources[K] {
    return this.need(kind, this.link(kind, reference, field));
  }

  private of<K extends Kind>(kind: K): Map<string, Resources[K]> {
    if (!this.kinds.has(kind)) this.kinds.set(kind, new Map());
    return this.kinds.get(kind) as Map<string, Resources[K]>;
  }
}
