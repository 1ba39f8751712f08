import type { Draft } from '../cluster/draft.ts';
import type { Host, NodeLike } from '../cluster/node.ts';
import type { Code, Fact } from '../explain/fact.ts';
import type { Ask } from './ask.ts';

/** A rule that depends only on what a node is. `check` returns the evidence against it, which `explain` words. */
export interface Filter<Evidence = unknown> {
  readonly code: Code;
  check(ask: Ask, node: NodeLike, view: Draft['view']): Evidence | undefined;
  explain(evidence: Evidence, ask: Ask): Fact[];
}

/** A rule that depends on the other pods of one node. `room` is how many more of these pods it lets in. */
export interface Limit {
  readonly code: Code;
  room(ask: Ask, host: Host, draft: Draft): number;
  explain(ask: Ask, host: Host, draft: Draft): Fact[];
}

/** One rule of one pod about the pods in a topology domain, bound to a draft. */
export interface Guard {
  readonly code: Code;
  readonly key: string;
  /** It has no say, unless other pending pods come to give it one. */
  readonly idle?: boolean;
  room(node: NodeLike): number;
  explain(nodes: readonly NodeLike[]): Fact[];
}
