import type { Demand, Kind } from './kinds.ts';
import { type Shortlist, suits, totalNeeds } from './shortlist.ts';

/** Sets of kinds that can never share a node with each other, such as GPU pods and the rest. Unplaceable kinds are in none. */
export function independentDemands(demand: Demand, listed: Shortlist): Demand[] {
  const parents = listed.map((_, group) => group);
  const rootOf = (group: number): number => {
    let root = group;
    while (parents[root] !== root) root = parents[root]!;
    parents[group] = root;
    return root;
  };
  const homes = new Map<Kind, number>();
  for (const kind of demand.keys()) {
    listed.forEach((candidates, group) => {
      if (kind.allowed[candidates[0]!.index] === 0 || !candidates.findLast((candidate) => suits(kind, candidate)))
        return;
      parents[rootOf(group)] = rootOf(homes.get(kind) ?? group);
      homes.set(kind, group);
    });
  }
  const demands = new Map<number, Map<Kind, number>>();
  homes.forEach((home, kind) => {
    const root = rootOf(home);
    demands.set(root, (demands.get(root) ?? new Map()).set(kind, demand.get(kind)));
  });
  return [...demands.values()];
}

/** Deals the kinds out like cards, so that each slice has about the mix of the whole. */
export function evenSlices(demand: Demand, mostKinds: number): Demand[] {
  const slices = Array.from({ length: Math.ceil(demand.size / mostKinds) }, () => new Map<Kind, number>());
  let dealt = 0;
  for (const [kind, count] of demand) slices[dealt++ % slices.length]!.set(kind, count);
  return slices;
}

/** In the order in which pods should get a scarce budget: by priority, and then the smallest first. */
export function rankedSlices(demand: Demand, mostKinds: number): Demand[] {
  const total = totalNeeds(demand);
  const sizeOf = ({ needs }: Kind): number => needs.reduce((size, need, dim) => size + need / (total[dim] || 1), 0);
  const ranked = [...demand].sort(([a], [b]) => b.priority - a.priority || sizeOf(a) - sizeOf(b));
  const length = Math.ceil(ranked.length / mostKinds);
  return Array.from({ length }, (_, slice) => new Map(ranked.slice(slice * mostKinds, (slice + 1) * mostKinds)));
}
