import type { Code, Fact } from './fact.ts';
import type { Fix } from './fixes.ts';

export interface Details {
  readonly facts: readonly Fact[];
  readonly fixes: readonly Fix[];
}

/** How far a pod gets with a pool, from least to most. The furthest pool gives the verdict. */
export const PROGRESS = {
  unrelated: 0,
  labels: 1,
  devices: 1.9,
  taints: 2,
  broken: 3,
  daemons: 4,
  size: 5,
  variety: 6,
  topology: 7,
  budget: 8,
  none: 9,
} as const;

/** Why one pool launches no node for a pod. */
export interface Finding {
  readonly code: Code;
  readonly progress: number;
  /** It can clear without any change to the pod, the pools or storage. */
  readonly clears: boolean;
  details(): Details;
}
