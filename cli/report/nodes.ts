import type { Catalog } from '../../shared/model/catalog.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { LABEL } from '../../shared/model/names.ts';
import type { Node } from '../../shared/model/nodes.ts';
import { addResources, type Resources } from '../../shared/model/resources.ts';
import { daemonRequests } from '../../shared/planner/cluster/daemons.ts';
import { Supply } from '../../shared/planner/supply/supply.ts';
import type { NodeChoice, PlanInput } from '../../shared/planner/types.ts';
import type { Report, ReportedNode } from './report.ts';

/** What the pods with these keys ask for, pod slots included. */
export function requestsOf(view: ClusterView, podKeys: Iterable<string>, base: Resources = {}): Resources {
  let sum = base;
  for (const key of podKeys)
    sum = addResources(sum, { ...view.shape.get(view.pod.get(key)?.shape ?? '')?.requests, pods: 1 });
  return sum;
}

/** Describes planned nodes as the planner predicts them, with their pods on them. */
export function nodeDescriber(input: PlanInput): (name: string, choice: NodeChoice, pods: string[]) => ReportedNode {
  const supply = new Supply(input);
  return (name, choice, pods) => {
    const { pool, instanceType, zone, capacityType, pricePerHour } = choice;
    const model = supply.candidatesFor(choice)[0]?.model;
    if (!model) throw new Error(`pool ${pool} cannot launch the planned ${instanceType}`);
    const requested = requestsOf(input.view, pods, daemonRequests(model.daemons));
    return {
      name,
      nodePool: pool,
      instanceType,
      zone,
      capacityType,
      pricePerHour,
      allocatable: model.size.allocatable,
      requested,
      pods,
    };
  };
}

/** `before` is the list price of the input's nodes. One whose type is not in the catalog counts as free. */
export function costOf(
  existing: Iterable<Node>,
  launched: readonly ReportedNode[],
  catalog: Catalog,
): Report['costPerHour'] {
  const prices = new Map(catalog.types.map(({ name, prices }) => [name, prices]));
  let before = 0;
  for (const { labels } of existing) {
    const spot = labels[LABEL.capacityType] === 'spot' || labels['eks.amazonaws.com/capacityType'] === 'SPOT';
    before += prices.get(labels[LABEL.instanceType] ?? '')?.[spot ? 'spot' : 'on-demand'] ?? 0;
  }
  const after = launched.reduce((sum, { pricePerHour }) => sum + pricePerHour, before);
  return { before: Number(before.toFixed(6)), after: Number(after.toFixed(6)) };
}
