import { predictCapacity } from '../../shared/catalog/capacity.ts';
import type { Catalog } from '../../shared/model/catalog.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { LABEL } from '../../shared/model/names.ts';
import type { Node } from '../../shared/model/nodes.ts';
import { addResources, type Resources } from '../../shared/model/resources.ts';
import { daemonSetsFor } from '../../shared/planner/live-check.ts';
import { classOf, eventualLabels } from '../../shared/planner/node-model.ts';
import type { NodeChoice } from '../../shared/planner/types.ts';
import type { Report, ReportedNode } from './report.ts';

function withPod(sum: Resources, requests: Resources = {}): Resources {
  return addResources(sum, { ...requests, pods: 1 });
}

/** What the pods with these keys ask for, pod slots included. */
export function requestsOf(view: ClusterView, podKeys: Iterable<string>, base: Resources = {}): Resources {
  let sum = base;
  for (const key of podKeys) sum = withPod(sum, view.shape.get(view.pod.get(key)?.shape ?? '')?.requests);
  return sum;
}

interface EmptyNode {
  readonly allocatable: Resources;
  readonly daemons: Resources;
}

function emptyNode(view: ClusterView, catalog: Catalog, choice: NodeChoice): EmptyNode {
  const pool = view.pool.get(choice.pool);
  const nodeClass = pool && classOf(view, pool);
  const type = catalog.types.find(({ name }) => name === choice.instanceType);
  if (!nodeClass || !type) throw new Error(`pool ${choice.pool} cannot launch the planned ${choice.instanceType}`);
  const daemons = daemonSetsFor(view, eventualLabels(view, catalog, choice), pool.taints)
    .map((key) => view.daemonSet.get(key)?.template.requests)
    .reduce<Resources>(withPod, {});
  return { allocatable: predictCapacity(type, nodeClass).allocatable, daemons };
}

/** Describes planned nodes as they will be with their pods on them. */
export function nodeDescriber(
  view: ClusterView,
  catalog: Catalog,
): (name: string, choice: NodeChoice, pods: string[]) => ReportedNode {
  const known = new Map<string, EmptyNode>();
  return (name, choice, pods) => {
    const { pool, instanceType, zone, capacityType, chosenLabels, pricePerHour } = choice;
    const key = JSON.stringify([pool, instanceType, zone, capacityType, chosenLabels]);
    const empty = known.get(key) ?? emptyNode(view, catalog, choice);
    known.set(key, empty);
    const requested = requestsOf(view, pods, empty.daemons);
    return {
      name,
      nodePool: pool,
      instanceType,
      zone,
      capacityType,
      pricePerHour,
      allocatable: empty.allocatable,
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
