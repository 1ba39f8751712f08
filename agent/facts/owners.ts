import type { ClusterView } from '../../shared/model/cluster-view.ts';

/**
 * Owners of unschedulable pods whose replica count may be older than their pods, which come on another watch. Too
 * low a count would split a scale-up. Too high a one, after a scale-down, would launch nodes for pods that never come.
 */
export function doubtfulOwners(view: ClusterView, gainedPods: Set<string>, lostPods: Set<string>): string[] {
  const isDoubtful = (owner: string): boolean => {
    const live = view.livePodsByOwner.get(owner, 0);
    const replicas = view.owner.get(owner)?.replicas ?? 0;
    return live > replicas || (live < replicas && lostPods.has(owner));
  };
  const doubtful = new Set([...gainedPods, ...lostPods].filter(isDoubtful));
  if (doubtful.size === 0) return [];
  const waiting = view.unbound.valueSeq().filter((pod) => pod.unschedulable !== undefined);
  return [...new Set(waiting.map((pod) => pod.owner ?? ''))].filter((owner) => doubtful.has(owner));
}
