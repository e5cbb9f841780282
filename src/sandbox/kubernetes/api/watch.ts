import type { ServerResponse } from 'node:http';
import { SECOND } from '../../../core/duration.ts';
import type { Reply } from '../../http.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Change } from '../model/table.ts';
import { filterOf } from './filters.ts';
import { shown, type Request } from './request.ts';
import { Failure } from './status.ts';

type Filter = (object: KubeObject) => boolean;

/** An object that moves into or out of the selection is added or deleted, as far as this watch can tell. */
function typeOf({ type, object, former }: Change<KubeObject>, filter: Filter): string | undefined {
  const was = former !== undefined && filter(former);
  if (type !== 'DELETED' && filter(object)) return was ? 'MODIFIED' : 'ADDED';
  return was ? 'DELETED' : undefined;
}

function follow(request: Request, filter: Filter, response: ServerResponse): void {
  const { table, query, world } = request;
  const line = (type: string, object: unknown) => `${JSON.stringify({ type, object })}\n`;
  function send(change: Change<KubeObject>): void {
    const type = typeOf(change, filter);
    if (type && !response.writableEnded) response.write(line(type, shown(request, change.object)));
  }
  const since = Number(query.get('resourceVersion'));
  const backlog = since
    ? table.changesSince(since)
    : table.all().map((object) => ({ type: 'ADDED' as const, object }));
  if (!backlog)
    return void response.end(
      line('ERROR', new Failure(410, `too old resource version: ${since}`).reply.body),
    );
  if (response.destroyed) return;

  backlog.forEach(send);
  const seconds = Number(query.get('timeoutSeconds'));
  const end = () => void response.end();
  const cancels = [table.onChange(send)];
  if (seconds > 0) cancels.push(world.store.time.after(seconds * SECOND, end, { unref: true }));
  function silence(): () => void {
    world.watches.delete(silence);
    for (const cancel of cancels) cancel();
    return () => void response.destroy();
  }
  world.watches.add(silence);
  response.on('close', silence);
}

export function watch(request: Request): Reply {
  const filter = filterOf(request);
  return { status: 200, stream: (response) => follow(request, filter, response) };
}
