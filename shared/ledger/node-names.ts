import type { ClusterView } from '../model/cluster-view.ts';
import { byIdentity } from '../model/collections.ts';

const namesByInstance = byIdentity(
  (nodes: ClusterView['node']) => new Map(Array.from(nodes, ([name, node]) => [node.instanceId, name])),
);

/** Names are reused, so only this tells which Node an instance has. */
export function nodeNameOf(view: ClusterView, instanceId: string): string | undefined {
  return namesByInstance(view.node).get(instanceId);
}
