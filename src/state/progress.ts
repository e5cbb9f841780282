import { inTurn } from '../core/collections.ts';
import { type DocumentKind, readDocument, writeDocument } from './document.ts';
import type { Store, StoreReader } from './store.ts';

/** A file of the state in which a run records its progress. It is written only over the version that was read. */
export class Progress<Content> {
  readonly #inTurn = inTurn();
  #saved?: string;

  private constructor(
    private readonly kind: DocumentKind<Content>,
    public content: Content,
    private generation: string,
  ) {
    this.#saved = JSON.stringify(content);
  }

  /** `empty` stands in for a file that is not there. */
  static async read<Content>(store: StoreReader, kind: DocumentKind<Content>, empty: Content) {
    const { content = empty, generation } = await readDocument(store, kind);
    return new Progress(kind, content, generation);
  }

  async isCurrent(store: StoreReader): Promise<boolean> {
    return (await readDocument(store, this.kind)).generation === this.generation;
  }

  /** Writes `content` if it has changed. The caller holds the lock. */
  save(store: Store): Promise<void> {
    return this.#inTurn(async () => {
      const text = JSON.stringify(this.content);
      if (text === this.#saved) return;
      this.generation = await writeDocument(store, this.kind, this.content, this.generation);
      this.#saved = text;
    });
  }
}

export const isUnfinished = (record?: { state: string }) =>
  ['rolling', 'rolling-back', 'removing', 'restoring'].includes(record?.state ?? '');
