import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { by } from '../../../core/collections.ts';
import type { Reply } from '../../http.ts';
import { keyOf } from '../model/facts.ts';
import type { KubeObject } from '../model/objects.ts';
import { toDialect } from './dialect.ts';
import { filterOf } from './filters.ts';
import type { Request } from './request.ts';
import { Failure } from './status.ts';

const PAGING_SINCE = 9;
const OPEN_PAGES = 1000;
const CHUNK = 100;

interface Snapshot {
  resourceVersion: string;
  items: KubeObject[];
  start: number;
}

function candidatesOf({ resource, query, table, world }: Request): KubeObject[] {
  const nodeName = /(?:^|,)spec\.nodeName==?([^,]+)/.exec(query.get('fieldSelector') ?? '')?.[1];
  return resource.kind === 'Pod' && nodeName ? world.store.podsOn(nodeName) : table.all();
}

function snapshotOf(request: Request): Snapshot {
  const keyed = candidatesOf(request)
    .filter(filterOf(request))
    .map((object) => ({ key: keyOf(object), object }));
  const items = keyed.sort(by(({ key }) => key)).map(({ object }) => object);
  return { resourceVersion: String(request.world.store.version), items, start: 0 };
}

/** In pieces, as all the pods of a large cluster would not fit in one string. */
function* textOf({ resource, minor }: Request, metadata: object, items: KubeObject[]): Generator<string> {
  const head = JSON.stringify({ kind: `${resource.kind}List`, apiVersion: resource.apiVersion, metadata });
  yield `${head.slice(0, -1)},"items":[`;
  for (let start = 0; start < items.length; start += CHUNK) {
    const chunk = items.slice(start, start + CHUNK).map((item) => toDialect(item, resource, minor));
    yield (start > 0 ? ',' : '') + JSON.stringify(chunk).slice(1, -1);
  }
  yield ']}\n';
}

/** Lists, each of whose pages comes from the moment of its first. */
export class Lists {
  private readonly open = new Map<string, Snapshot>();

  answer(request: Request): Reply {
    const query = request.minor >= PAGING_SINCE ? request.query : new URLSearchParams();
    const token = query.get('continue');
    const snapshot = token ? this.open.get(token) : snapshotOf(request);
    if (!snapshot)
      throw new Failure(410, 'The provided continue parameter is too old to display a consistent list.');
    const { resourceVersion, items, start } = snapshot;
    const end = start + (Number(query.get('limit')) || items.length);
    const next = end < items.length ? this.keep({ ...snapshot, start: end }) : undefined;
    const text = textOf(request, { resourceVersion, continue: next }, items.slice(start, end));
    return { status: 200, stream: (response) => Readable.from(text).pipe(response) };
  }

  private keep(snapshot: Snapshot): string {
    const token = randomUUID();
    const [oldest = ''] = this.open.set(token, snapshot).keys();
    if (this.open.size > OPEN_PAGES) this.open.delete(oldest);
    return token;
  }
}
