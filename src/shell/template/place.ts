import type { HereDoc } from 'unbash';

type Quoting = 'bare' | 'single' | 'double' | 'ansi-c' | 'here-document' | 'quoted-here-document';

/** Where in a script a value stands. */
export interface Place {
  quoting: Quoting;
  /** Quoting does not protect a value here, so only one of this kind may stand. */
  only?: 'integer' | 'inert';
  /** No value may stand here. Completes "This value stands …". */
  refusal?: string;
  document?: HereDoc;
}
