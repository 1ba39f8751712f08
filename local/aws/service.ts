import type { Caller } from './iam.ts';

/** A service's operations by name. Each takes its request as the wire protocol spells it, and answers likewise. */
export type Operations = Readonly<Record<string, (input: never, caller: Caller, signal?: AbortSignal) => unknown>>;
