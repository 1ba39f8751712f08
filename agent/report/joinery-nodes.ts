import * as z from 'zod';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { LABEL } from '../../shared/model/names.ts';
import type { Node } from '../../shared/model/nodes.ts';
import type { Report } from '../../shared/protocol/commands.ts';
import type { OwnNode } from '../gate/node-patches.ts';

/** The `status` of a JoineryNode. The objects only inform: nothing reads them, and deleting one deletes no node. */
export const NodeStatus = z.object({
  phase: z.enum(['Launching', 'Launched', 'Registered', 'Ready', 'NotReady']),
  pool: z.string().optional(),
  instanceType: z.string().optional(),
  zone: z.string().optional(),
  capacityType: z.string().optional(),
  pricePerHour: z.number().optional(),
  instanceId: z.string().optional(),
  nodeName: z.string().optional(),
});
export type NodeStatus = z.infer<typeof NodeStatus>;

function statusOf({ name, pricePerHour }: OwnNode, { labels, instanceId, gated, ready }: Node): NodeStatus {
  const whenOpen = ready ? 'Ready' : 'NotReady';
  return {
    phase: gated ? 'Registered' : whenOpen,
    pool: labels[LABEL.pool],
    instanceType: labels[LABEL.instanceType],
    zone: labels[LABEL.zone],
    capacityType: labels[LABEL.capacityType],
    pricePerHour,
    instanceId,
    nodeName: name,
  };
}

/** By name: the nodes that are being launched, and those in the cluster, which know better than a report. */
export function fleetOf(
  view: ClusterView,
  ownNodes: Iterable<OwnNode>,
  launching: Report['launching'],
): Map<string, NodeStatus> {
  const fleet = new Map(launching.map(({ id, reservations: _, ...status }): [string, NodeStatus] => [id, status]));
  const reported = new Set(launching.map(({ instanceId }) => instanceId));
  for (const own of ownNodes) {
    const node = view.node.get(own.name);
    // Until it has its id, a node that is still at the gate is left to the report.
    if (!node || (own.id === undefined && (node.gated || reported.has(node.instanceId)))) continue;
    fleet.set(own.id ?? own.name, statusOf(own, node));
  }
  return fleet;
}
