import type { Store } from '../store.ts';
import type { NodeInfo, PodInfo, SchedulerCache } from './cache.ts';

/** One try at placing one pod. */
export interface Attempt {
  readonly info: PodInfo;
  readonly cache: SchedulerCache;
  readonly store: Store;
}

/** Returns the reasons against a node, if any. `guests` are pods nominated to it that this pod must leave room for. */
export type NodeCheck = (node: NodeInfo, guests: readonly PodInfo[]) => string | string[] | undefined;

/** Prepares a check for one attempt. A string refuses the pod outright; undefined has nothing to check. */
export type Filter = (attempt: Attempt) => NodeCheck | string | undefined;
