import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../core/errors.ts';
import { type Api, type Call, type Reply, send } from './http.ts';
import { seededRandom } from './random.ts';
import type { Time } from './timers.ts';

export interface LoggedRequest {
  time: string;
  api: string;
  method: string;
  path: string;
  /** For a lost reply, the status that the client never saw. */
  status: number;
  mutating: boolean;
  /** Set where a fault answered in the API's place, or took its reply away. */
  fault?: 'refused' | 'lost';
}

/** Text and patterns are searched for in `METHOD path`. */
export type Match = string | RegExp | ((call: Call) => boolean);

export interface Fault {
  match: Match;
  api?: string;
  status?: number;
  reason?: string;
  message?: string;
  /** Without it, every match fails. */
  times?: number;
  /** Matches to let through first. */
  skip?: number;
  /** The chance that a match fails, drawn from `seed`. */
  rate?: number;
  seed?: number;
  /** The request is carried out, and then its connection is reset. */
  lost?: boolean;
}

type Hook = (call: Call) => unknown;
type Moment = 'before' | 'after';

/** Every request to every API passes through here: the log, faults, and a test's hooks. */
export class Traffic {
  readonly requests: LoggedRequest[] = [];
  /** Faults of the sandbox itself, which its clients saw as a 500. */
  readonly crashes: unknown[] = [];
  private readonly faults = new Set<{ fault: Fault; strikes: (call: Call) => boolean }>();
  private readonly hooks = new Set<{ moment: Moment; applies: (call: Call) => boolean; hook: Hook }>();
  private cut?: { moment: Moment; left: number; happened: () => void };
  private dead = false;

  constructor(
    private readonly time: Time,
    private readonly record: (request: LoggedRequest) => void = () => {},
    private readonly onCrash: (error: unknown) => void = () => {},
  ) {}

  crash(error: unknown): void {
    this.crashes.push(error);
    this.onCrash(error);
  }

  /** For `http.createServer` or `https.createServer`. */
  listener(api: Api): RequestListener {
    return (request, response) => void this.serve(api, request, response).catch(() => response.destroy());
  }

  /** For a request that is answered outside `listener`, such as a WebSocket upgrade. False: drop it. */
  admit(api: string, request: IncomingMessage, status: number): boolean {
    if (!this.dead) this.log(callOf(api, request, Buffer.alloc(0)), status, false);
    return !this.dead;
  }

  /** Returns a function that lifts the fault. */
  inject(fault: Fault): () => void {
    const matches = matcher(fault.match);
    const random = seededRandom(fault.seed ?? 1);
    let { times = Infinity, skip = 0 } = fault;
    const strikes = (call: Call) =>
      (fault.api ?? call.api) === call.api &&
      matches(call) &&
      skip-- <= 0 &&
      random() < (fault.rate ?? 1) &&
      times-- > 0;
    return enrol(this.faults, { fault, strikes });
  }

  /** Runs `hook`, and waits for it, before a matching request is carried out or before its reply is sent. */
  on(moment: Moment, match: Match, hook: Hook, times = 1): () => void {
    const matches = matcher(match);
    return enrol(this.hooks, { moment, hook, applies: (call) => matches(call) && times-- > 0 });
  }

  /** As if the client were killed at its `nth` mutating request from now. Resolves when that happens. */
  cutOff(moment: Moment, nth: number): Promise<void> {
    return new Promise((happened) => (this.cut = { moment, left: nth, happened }));
  }

  restore(): void {
    this.cut = undefined;
    this.dead = false;
  }

  private async serve(api: Api, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = callOf(api.name, request, await buffer(request));
    const mutating = api.mutates?.(call) ?? !['GET', 'HEAD'].includes(call.method);
    if (!this.dead) await this.runHooks('before', call);
    if (this.dead) return void response.destroy();
    const cutAt = mutating ? this.countDown() : undefined;
    if (cutAt === 'before') return void response.destroy();

    const fault = [...this.faults].find(({ strikes }) => strikes(call))?.fault;
    if (fault && !fault.lost) {
      const { status = 503, reason, message = 'A fault was injected by the sandbox.' } = fault;
      this.log(call, status, mutating, 'refused');
      return cutAt ? void response.destroy() : send(response, api.refuse(status, reason, message));
    }
    const reply = await this.answer(api, call);
    const lost = fault !== undefined || cutAt === 'after';
    this.log(call, reply.status, mutating, lost ? 'lost' : undefined);
    await this.runHooks('after', call);
    if (lost) response.destroy();
    else send(response, reply);
  }

  private async answer(api: Api, call: Call): Promise<Reply> {
    try {
      return await api.handle(call);
    } catch (error) {
      this.crash(error);
      return api.refuse(500, undefined, `The sandbox failed: ${messageOf(error)}`);
    }
  }

  private countDown(): Moment | undefined {
    if (!this.cut || --this.cut.left > 0) return undefined;
    this.dead = true;
    this.cut.happened();
    return this.cut.moment;
  }

  private async runHooks(moment: Moment, call: Call): Promise<void> {
    const due = [...this.hooks].filter((entry) => entry.moment === moment && entry.applies(call));
    try {
      for (const { hook } of due) await hook(call);
    } catch (error) {
      this.crash(error);
    }
  }

  private log({ api, method, path }: Call, status: number, mutating: boolean, fault?: 'refused' | 'lost') {
    const time = new Date(this.time.now()).toISOString();
    const entry = { time, api, method, path, status, mutating, ...(fault && { fault }) };
    this.requests.push(entry);
    this.record(entry);
  }
}

function callOf(api: string, request: IncomingMessage, body: Buffer): Call {
  const { method = 'GET', url: path = '/', headers, socket } = request;
  return { api, method, path, url: new URL(`http://sandbox${path}`), headers, body, socket };
}

function matcher(match: Match): (call: Call) => boolean {
  if (typeof match === 'function') return match;
  const pattern = new RegExp(match);
  return ({ method, path }) => pattern.test(`${method} ${path}`);
}

function enrol<T>(set: Set<T>, entry: T): () => void {
  set.add(entry);
  return () => void set.delete(entry);
}
