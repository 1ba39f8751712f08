import highs from 'highs';
import { predictCapacity } from '../../shared/catalog/capacity.ts';
import type { Catalog, InstanceType } from '../../shared/model/catalog.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { type Labels, selects } from '../../shared/model/labels.ts';
import { LABEL } from '../../shared/model/names.ts';
import { CapacityType } from '../../shared/model/nodes.ts';
import { isDaemon, type PodShape } from '../../shared/model/pods.ts';
import type { Pool } from '../../shared/model/pools.ts';
import { addResources, type Resources } from '../../shared/model/resources.ts';
import { type Taint, tolerates } from '../../shared/model/taints.ts';
import { labelReader } from '../../shared/planner/cluster/hosts.ts';
import { daemonSetsFor } from '../../shared/planner/live-check.ts';
import { classOf, eventualLabels, priceOf } from '../../shared/planner/node-model.ts';
import { matchesNodeAffinity } from '../../shared/planner/rules/node-affinity.ts';

/** The package's types describe its CommonJS build, where the loader is one level down. */
const loadHighs = highs as unknown as typeof highs.default;

/** With more, the program would take minutes, so all demand is poured together. That bound is lower, and still holds. */
const MOST_SHAPES = 400;

interface Need {
  readonly amounts: Resources;
  readonly count: number;
  /** Absent when the demand has been poured together. */
  readonly shape?: PodShape;
}

interface Offering {
  readonly price: number;
  readonly room: Resources;
  readonly taints: readonly Taint[];
  /** One set for each zone. */
  readonly labels: readonly Labels[];
}

interface Option extends Offering {
  /** Pods of each need that one node could hold if it held no others. */
  readonly most: readonly number[];
}

function amountsOf(shape: PodShape): Resources {
  return addResources(shape.requests, { pods: 1 });
}

function isOnePerHost({ antiAffinity, labels, namespace }: PodShape): boolean {
  return antiAffinity.some(
    (term) =>
      term.topologyKey === LABEL.hostname && term.namespaces.includes(namespace) && selects(term.selector, labels),
  );
}

function needsOf(view: ClusterView): Need[] {
  const needs = new Map<string, Need>();
  for (const [hash, count] of view.unbound.filter((pod) => !isDaemon(pod)).countBy((pod) => pod.shape)) {
    const shape = view.shape.get(hash) as PodShape;
    const key = JSON.stringify([
      shape.requests,
      shape.nodeSelector,
      shape.nodeTerms,
      shape.tolerations,
      isOnePerHost(shape) && hash,
    ]);
    needs.set(key, { shape, amounts: amountsOf(shape), count: count + (needs.get(key)?.count ?? 0) });
  }
  if (needs.size <= MOST_SHAPES) return [...needs.values()];
  const total = [...needs.values()].reduce<Resources>(
    (sum, { amounts, count }) => addResources(sum, amounts, count),
    {},
  );
  return Object.entries(total).map(([resource, amount]) => ({ amounts: { [resource]: amount / 1e6 }, count: 1e6 }));
}

function offeringsOf(view: ClusterView, catalog: Catalog, name: string, pool: Pool, type: InstanceType): Offering[] {
  const nodeClass = classOf(view, pool);
  return CapacityType.options.flatMap((capacityType) => {
    const choices = type.zones.map((zone) => ({
      pool: name,
      instanceType: type.name,
      zone,
      capacityType,
      chosenLabels: {},
    }));
    const labels = choices
      .map((choice) => eventualLabels(view, catalog, choice))
      .filter((each) => selects(pool.requirements, each));
    if (!nodeClass || !choices[0] || !labels[0] || !type.prices[capacityType]) return [];
    const room = daemonSetsFor(view, labels[0], pool.taints).reduce(
      (left, key) => addResources(left, amountsOf(view.daemonSet.get(key)?.template as PodShape), -1),
      predictCapacity(type, nodeClass).allocatable,
    );
    return [{ price: priceOf(view, catalog, choices[0]), room, labels, taints: pool.taints }];
  });
}

function mostOf({ amounts, shape }: Need, { room, labels, taints }: Offering): number {
  const fit = Math.min(
    ...Object.entries(amounts).map(([name, amount]) => (amount ? Math.max(0, room[name] ?? 0) / amount : Infinity)),
  );
  if (!shape) return fit < Infinity ? fit : 0;
  const mayRun =
    taints.every((taint) => taint.effect === 'PreferNoSchedule' || tolerates(shape.tolerations, taint)) &&
    labels.some((each) => matchesNodeAffinity(shape, { label: labelReader(each) }));
  return mayRun ? Math.min(Math.floor(fit), isOnePerHost(shape) ? 1 : Infinity) : 0;
}

function undominated(offerings: Offering[], needs: readonly Need[], resources: readonly string[]): Option[] {
  const options: Option[] = [];
  for (const offering of offerings.sort((a, b) => a.price - b.price)) {
    const most = needs.map((need) => mostOf(need, offering));
    const beats = (other: Option): boolean =>
      resources.every((name) => (other.room[name] ?? 0) >= (offering.room[name] ?? 0)) &&
      most.every((pods, at) => (other.most[at] ?? 0) >= pods);
    if (most.some((pods) => pods > 0) && !options.some(beats)) options.push({ ...offering, most });
  }
  return options;
}

/** `n3` is the number of nodes of option 3, and `p3_7` the pods of need 7 on them. */
function program(options: readonly Option[], needs: readonly Need[], resources: readonly string[]): string {
  const rows = options.flatMap(({ room, most }, node) => {
    const held = needs.flatMap((need, at) => (most[at] ? [{ ...need, pods: `p${node}_${at}`, most: most[at] }] : []));
    const shares = resources.map((name) =>
      held.flatMap(({ amounts, pods }) => (amounts[name] ? `${amounts[name] / (room[name] ?? 0)} ${pods}` : [])),
    );
    return [
      ...shares.filter((terms) => terms.length > 0).map((terms) => `${terms.join(' + ')} - n${node} <= 0`),
      ...held.map(({ pods, most }) => `${pods} - ${most} n${node} <= 0`),
    ];
  });
  const demands = needs.flatMap(({ count }, at) => {
    const terms = options.flatMap(({ most }, node) => (most[at] ? `p${node}_${at}` : []));
    return terms.length > 0 ? `${terms.join(' + ')} >= ${count}` : [];
  });
  const cost = options.map(({ price }, node) => `${price} n${node}`).join(' + ');
  return ['Minimize', cost, 'Subject To', ...rows, ...demands, 'End'].join('\n');
}

/**
 * Dollars an hour that no plan for an empty cluster can go below. It is the linear relaxation: node counts are
 * fractions, a type holds a shape only as often as whole pods fit one node, and spread and affinity are dropped.
 */
export async function lowerBound(view: ClusterView, catalog: Catalog): Promise<number> {
  const needs = needsOf(view);
  const resources = [...new Set(needs.flatMap(({ amounts }) => Object.keys(amounts)))];
  const offerings = [...view.pool].flatMap(([name, pool]) =>
    catalog.types.flatMap((type) => offeringsOf(view, catalog, name, pool, type)),
  );
  const solution = (await loadHighs()).solve(program(undominated(offerings, needs, resources), needs, resources));
  if (solution.Status !== 'Optimal') throw new Error(`The lower bound was not found: ${solution.Status}`);
  return solution.ObjectiveValue;
}
