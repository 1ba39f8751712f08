import type { Batch, Load } from './load.ts';
import { OpenNode } from './open-node.ts';
import { NO_BUDGETS, type Part } from './part.ts';
import { fitsWithin } from './shortlist.ts';

/** This many take a few milliseconds before the JIT has warmed up. */
const MOST_SUBSETS = 160;

export function isTiny({ counts }: Part): boolean {
  return counts.reduce((subsets, count) => subsets * (count + 1), 1) <= MOST_SUBSETS;
}

/**
 * The cheapest packing, by trying every way to split every subset of the pods into one node and the rest. A subset is
 * a number with a digit for each kind, so that taking one subset from another is a subtraction.
 */
export function packExactly(part: Part): Batch[] {
  const subsets = everySubset(part.counts);
  const node = new OpenNode(part);
  const loads = subsets.map((digits) => {
    const kinds = [...digits.keys()].filter((kind) => digits[kind]! > 0);
    return node.cheapestLoad(
      kinds,
      digits.filter((count) => count > 0),
      NO_BUDGETS,
    );
  });
  const costs = new Float64Array(subsets.length).fill(Infinity, 1);
  const firstNodes = new Int32Array(subsets.length);
  for (let whole = 1; whole < subsets.length; whole++) {
    for (let first = whole; first > 0; first--) {
      const cost = (loads[first]?.offer.cost ?? Infinity) + costs[whole - first]!;
      if (cost < costs[whole]! * (1 - 1e-12) && fitsWithin(subsets[first]!, subsets[whole]!)) {
        costs[whole] = cost;
        firstNodes[whole] = first;
      }
    }
  }
  const copies = new Map<Load, number>();
  for (let rest = subsets.length - 1; rest > 0; rest -= firstNodes[rest]!) {
    const load = loads[firstNodes[rest]!]!;
    copies.set(load, (copies.get(load) ?? 0) + 1);
  }
  return [...copies].map(([load, copies]) => ({ load, copies }));
}

function everySubset(counts: Int32Array): number[][] {
  let subsets: number[][] = [[]];
  for (const count of counts) {
    subsets = subsets.flatMap((digits) => Array.from({ length: count + 1 }, (_, digit) => [...digits, digit]));
  }
  return subsets;
}
