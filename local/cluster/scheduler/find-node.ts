import { pinnedNode } from '../objects.ts';
import type { Attempt, Filter, NodeCheck } from './attempt.ts';
import type { NodeInfo, PodInfo } from './cache.ts';
import { hostPorts, nodeAffinity, resources, taints, unschedulable } from './node-filters.ts';
import { bestNode } from './scores.ts';
import { existingAntiAffinity, podAffinity, podAntiAffinity, topologySpread } from './topology.ts';
import { volumeBinding, volumeLimits } from './volumes.ts';

/** In kube-scheduler's order: the first that objects to a node gives the reason. */
const FILTERS: readonly Filter[] = [
  unschedulable,
  taints,
  nodeAffinity,
  hostPorts,
  resources,
  volumeLimits,
  volumeBinding,
  topologySpread,
  podAffinity,
  podAntiAffinity,
  existingAntiAffinity,
];

export const NO_NODES = 'no nodes available to schedule pods';

export interface FinderOptions {
  readonly random: () => number;
  readonly nominees: (nodeName: string) => PodInfo[];
  readonly refuse: (info: PodInfo) => string | undefined;
}

/** In a large cluster the search stops once it has this many nodes to choose from. */
function enoughNodes(total: number): number {
  return Math.max(100, Math.floor((total * Math.max(5, 50 - total / 125)) / 100));
}

function failure(total: number, reasons: string[]): string {
  return `0/${total} nodes are available: ${reasons.sort().join(', ')}.`;
}

function countReasons(tally: Map<string, number>, reasons: string | string[]): void {
  for (const reason of typeof reasons === 'string' ? [reasons] : reasons)
    tally.set(reason, (tally.get(reason) ?? 0) + 1);
}

function firstObjection(checks: NodeCheck[], node: NodeInfo, guests: readonly PodInfo[]): ReturnType<NodeCheck> {
  for (const check of checks) {
    const reasons = check(node, guests);
    if (reasons) return reasons;
  }
  return undefined;
}

/** Returns a function that gives the node for a pod, or kube-scheduler's message about why there is none. */
export function nodeFinder({ random, nominees, refuse }: FinderOptions): (attempt: Attempt) => NodeInfo | string {
  let start = 0;

  function search(attempt: Attempt, objection: (node: NodeInfo) => ReturnType<NodeCheck>): NodeInfo | string {
    const { nodes: byName } = attempt.cache;
    const pinned = pinnedNode(attempt.info.pod);
    const nodes = pinned ? [byName.get(pinned) ?? []].flat() : [...byName.values()];
    const tally = new Map<string, number>();
    if (nodes.length < byName.size)
      tally.set("node(s) didn't satisfy plugin(s) [NodeAffinity]", byName.size - nodes.length);
    const feasible: NodeInfo[] = [];
    const enough = enoughNodes(nodes.length);
    for (let seen = 0; seen < nodes.length && feasible.length < enough; seen++) {
      const node = nodes[start++ % nodes.length] as NodeInfo;
      const reasons = objection(node);
      if (!reasons) feasible.push(node);
      else countReasons(tally, reasons);
    }
    return (
      bestNode(attempt, feasible, random) ??
      failure(
        byName.size,
        [...tally].map(([why, count]) => `${count} ${why}`),
      )
    );
  }

  return (attempt) => {
    const { info, cache } = attempt;
    if (cache.nodes.size === 0) return NO_NODES;
    const refusal = refuse(info);
    if (refusal !== undefined) return failure(cache.nodes.size, [`${cache.nodes.size} ${refusal}`]);
    const prepared = FILTERS.map((filter) => filter(attempt));
    const outright = prepared.find((check) => typeof check === 'string');
    if (outright) return failure(cache.nodes.size, [outright]);
    const checks = prepared.filter((check) => typeof check === 'function');
    const outranks = (other: PodInfo): boolean => other.key !== info.key && other.shape.priority >= info.shape.priority;
    const objection = (node: NodeInfo): ReturnType<NodeCheck> => {
      const guests = nominees(node.name).filter(outranks);
      return firstObjection(checks, node, guests) ?? (guests.length > 0 ? firstObjection(checks, node, []) : undefined);
    };
    const nominated = cache.nodes.get(info.pod.status?.nominatedNodeName ?? '');
    return nominated && !objection(nominated) ? nominated : search(attempt, objection);
  };
}
