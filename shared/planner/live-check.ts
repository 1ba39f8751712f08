import type { ClusterView } from '../model/cluster-view.ts';
import { getOrCreate } from '../model/collections.ts';
import type { Labels } from '../model/labels.ts';
import { groupOf } from '../model/pods.ts';
import type { Taint } from '../model/taints.ts';
import { allDaemons, belongsOn } from './cluster/daemons.ts';
import { Draft } from './cluster/draft.ts';
import { hostOf, labelReader } from './cluster/hosts.ts';
import type { Host } from './cluster/node.ts';
import { requiredAsk } from './rules/ask.ts';
import { guardsOf, hostObstacle } from './rules/judge.ts';
import type { Guard } from './rules/rule.ts';
import { type Group, groupFor } from './stages/demand.ts';

/** Keys of the DaemonSets that belong on a node with these labels and taints. */
export function daemonSetsFor(view: ClusterView, labels: Labels, taints: readonly Taint[]): string[] {
  const node = { label: labelReader(labels), taints };
  return allDaemons(view.daemonSet)
    .filter((daemon) => belongsOn(daemon, node))
    .map(({ key }) => key);
}

export interface LiveChecker {
  /** Why the pod may not go on the node now, as `code: facts`. Room is kept for DaemonSet pods that are not bound. */
  refusal(podKey: string, nodeName: string): string | undefined;
  /** Counts the pod as being on the node from now on. */
  assume(podKey: string, nodeName: string): void;
}

/** Applies kube-scheduler's filters to unbound pods and existing nodes, ignoring the gate's cordon and taint. */
export function liveChecker(view: ClusterView): LiveChecker {
  const draft = new Draft(view);
  const groups = new Map<string, Group>();
  const guards = new Map<Group, Guard[]>();
  const find = (podKey: string, nodeName: string): { group: Group; host: Host } | undefined => {
    const pod = view.pod.get(podKey);
    const node = view.node.get(nodeName);
    if (!pod || !node || !view.shape.has(pod.shape)) return undefined;
    const group = getOrCreate(groups, pod.ownLabels ? podKey : groupOf(pod), () => groupFor(view, pod));
    return { group, host: hostOf(view, nodeName, node) };
  };
  return {
    refusal(podKey, nodeName) {
      const found = find(podKey, nodeName);
      if (!found) return `pod ${podKey} or node ${nodeName} is not known`;
      const { group, host } = found;
      const ask = requiredAsk(group);
      const own = getOrCreate(guards, group, () => guardsOf(ask, draft));
      const obstacle = group.obstacle ?? hostObstacle(ask, host, draft, own);
      return obstacle && `${obstacle.code}: ${obstacle.facts.map(({ text }) => text).join('; ')}`;
    },
    assume(podKey, nodeName) {
      const found = find(podKey, nodeName);
      if (found) draft.add(found.group, found.host, 1);
    },
  };
}
