import type { ClusterView } from '../../model/cluster-view.ts';
import { LABEL } from '../../model/names.ts';
import { CapacityType, type Node } from '../../model/nodes.ts';
import { addResources, type Resources } from '../../model/resources.ts';
import { nodesByName } from '../cluster/hosts.ts';
import { byIdentity, sum, whileUnchanged } from '../collections.ts';
import { priceOf } from '../node-model.ts';
import type { IncomingNode, PlanInput } from '../types.ts';
import type { Candidate, Supply } from './supply.ts';

/** What one node takes from limits. */
export interface Footprint {
  readonly pool: string;
  readonly capacity: Resources;
  readonly price: number;
}

const nodesByInstance = byIdentity((nodes: ClusterView['node']) => {
  const byInstance = new Map<string | undefined, [string, Node]>();
  for (const entry of nodesByName(nodes)) if (entry[1].instanceId) byInstance.set(entry[1].instanceId, entry);
  return byInstance;
});

export function registeredAs(view: ClusterView, { instanceId }: IncomingNode): [name: string, node: Node] | undefined {
  return nodesByInstance(view.node).get(instanceId);
}

function footprintOf({ view, catalog }: PlanInput, { labels, capacity }: Node): Footprint | undefined {
  const { [LABEL.pool]: pool, [LABEL.instanceType]: instanceType = '', [LABEL.zone]: zone = '' } = labels;
  if (pool === undefined) return undefined;
  const capacityType = labels[LABEL.capacityType] === 'spot' ? CapacityType.enum.spot : 'on-demand';
  return {
    pool,
    capacity,
    price: priceOf(view, catalog, { pool, instanceType, zone, capacityType, chosenLabels: labels }),
  };
}

/** Until EC2 has answered, a node counts as the largest and dearest type that it may become. */
function largestOf(node: IncomingNode, candidates: readonly Candidate[]): Footprint {
  const capacity: Record<string, number> = {};
  for (const { model } of candidates) {
    for (const name in model.size.capacity)
      capacity[name] = Math.max(capacity[name] ?? 0, model.size.capacity[name] ?? 0);
  }
  return {
    pool: node.pool,
    capacity,
    price: Math.max(node.pricePerHour, ...candidates.map(({ model }) => model.price)),
  };
}

export interface Usage {
  /** Summed capacity, and `nodes`. */
  readonly resources: Resources;
  readonly price: number;
}

function count(usage: Map<string, Usage>, footprint: Footprint | undefined, times: number): void {
  if (!footprint) return;
  const { resources, price } = usage.get(footprint.pool) ?? { resources: {}, price: 0 };
  usage.set(footprint.pool, {
    resources: addResources(addResources(resources, footprint.capacity, times), { nodes: times }),
    price: price + footprint.price * times,
  });
}

const cachedUsage = whileUnchanged<ReadonlyMap<string, Usage>>();

/** By pool, with nodes that are incoming or still being deleted. */
export function usageByPool(supply: Supply): ReadonlyMap<string, Usage> {
  const { input } = supply;
  const { view, catalog, incoming = [] } = input;
  const registered = cachedUsage(view.node, [view.overlay, view.pool, catalog], () => {
    const usage = new Map<string, Usage>();
    for (const [, node] of nodesByName(view.node)) count(usage, footprintOf(input, node), 1);
    return usage;
  });
  const usage = new Map(registered);
  for (const node of incoming) {
    const [, real] = registeredAs(view, node) ?? [];
    const candidates = supply.candidatesFor(node);
    if (real && candidates.length === 0) continue;
    // The prediction takes the registered node's place, because it has the devices that are yet to register.
    if (real) count(usage, footprintOf(input, real), -1);
    count(usage, largestOf(node, candidates), 1);
  }
  return usage;
}

export function totalOf(usage: ReadonlyMap<string, Usage>, amountOf: (usage: Usage) => number): number {
  return sum(usage.values(), amountOf);
}
