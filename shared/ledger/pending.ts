import type { ClusterView, Pods } from '../model/cluster-view.ts';
import { byIdentity } from '../model/collections.ts';
import { groupOf, isDaemon, type Pod } from '../model/pods.ts';

export interface PendingGroup {
  /** Sorted. */
  readonly keys: readonly string[];
  /** The first by key of those that the scheduler has refused, or else the first by key. */
  readonly example: { readonly key: string; readonly pod: Pod };
}

type PendingGroups = ReadonlyMap<string, PendingGroup>;

const grouped = byIdentity((unbound: Pods): PendingGroups => {
  const groups = new Map<string, { keys: string[]; example: PendingGroup['example'] }>();
  for (const key of [...unbound.keys()].sort()) {
    const pod = unbound.get(key);
    if (!pod || pod.deleting || isDaemon(pod)) continue;
    const name = groupOf(pod);
    const group = groups.get(name) ?? { keys: [], example: { key, pod } };
    groups.set(name, group);
    group.keys.push(key);
    if (group.example.pod.unschedulable === undefined && pod.unschedulable !== undefined) group.example = { key, pod };
  }
  return groups;
});

/** The workload pods that have no node, by group. */
export function pendingGroups(view: ClusterView): PendingGroups {
  return grouped(view.unbound);
}
