import type { ChildProcess } from 'node:child_process';
import type { Server, Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { execute, kill, startTied } from './programs.ts';

const INSIDE = fileURLToPath(new URL('inside.cjs', import.meta.url));

/** A new network namespace. It has no link to the host's, and vanishes with its last process and socket. */
export class Namespace {
  private readonly holder: ChildProcess;
  private readonly waiting = new Map<number, (error?: string, handle?: unknown) => void>();
  private readonly closers = new Set<() => void>();
  private lastId = 0;

  private constructor() {
    this.holder = startTied(['unshare', '--net', process.execPath, INSIDE], {
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.holder.on('message', ({ id, error }, handle) => this.waiting.get(id)?.(error, handle));
    this.holder.on('exit', () => this.waiting.forEach((settle) => settle('the namespace is gone')));
  }

  static async create(): Promise<Namespace> {
    const namespace = new Namespace();
    await namespace.answerTo(0);
    await namespace.shell('ip link set lo up');
    return namespace;
  }

  get pid(): number {
    return this.holder.pid!;
  }

  /** Goes before a command that is to run in this network. */
  get enter(): string[] {
    return ['nsenter', `--net=/proc/${this.pid}/ns/net`];
  }

  shell(script: string): Promise<string> {
    const [command, ...args] = this.enter;
    return execute(command, ...args, 'bash', '-euc', script);
  }

  async listen(host: string, port: number, accept: (socket: Socket) => void): Promise<Server> {
    const server = await this.ask<Server>('listen', { host, port });
    this.closers.add(() => server.close());
    return server.on('connection', (socket) => accept(this.track(socket)));
  }

  async connect(host: string, port: number, localPort?: number): Promise<Socket> {
    return this.track(await this.ask<Socket>('connect', { host, port, localPort }));
  }

  async close(): Promise<void> {
    await kill(this.holder);
    for (const close of this.closers) close();
  }

  private track(socket: Socket): Socket {
    const close = () => socket.destroy();
    this.closers.add(close);
    return socket
      .setNoDelay()
      .on('error', close)
      .on('close', () => this.closers.delete(close));
  }

  private ask<T>(verb: string, address: object): Promise<T> {
    const id = ++this.lastId;
    const answer = this.answerTo<T>(id);
    this.holder.send({ id, verb, address }, (error) => error && this.waiting.get(id)?.(error.message));
    return answer;
  }

  private answerTo<T>(id: number): Promise<T> {
    return new Promise((resolve, reject) => {
      this.waiting.set(id, (error, handle) => {
        this.waiting.delete(id);
        if (error) reject(new Error(error));
        else resolve(handle as T);
      });
    });
  }
}
