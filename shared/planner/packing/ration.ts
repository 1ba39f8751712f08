import { addPods, type Batch, costOf, unspentAfter } from './load.ts';
import type { Workshop } from './workshop.ts';

interface Tactic {
  /** How far an offer's cost is its use of scarce budgets rather than its price. */
  readonly thrift: number;
  /** Pods count by bulk, to fit all of them in, or each as one, to fit the most. */
  readonly byBulk: boolean;
  /** How far priority chooses the node, as well as the pods on it. */
  readonly deference: number;
}

const TACTICS: readonly Tactic[] = [
  { thrift: 0.9999, byBulk: false, deference: 1 },
  { thrift: 0.9999, byBulk: true, deference: 0 },
  { thrift: 0.9999, byBulk: false, deference: 0.1 },
  { thrift: 0.3, byBulk: true, deference: 0 },
  { thrift: 0.9999, byBulk: true, deference: 1 },
  { thrift: 0.9999, byBulk: false, deference: 0 },
];
const MOST_IDLE_TRIES = 5 * TACTICS.length;

interface Outcome {
  readonly batches: Batch[];
  /** Pods left out, by priority from the highest. */
  readonly missing: number[];
}

/** For when packing by price runs out of a budget: places the most pods that it can, higher priorities first. */
export function ration(shop: Workshop, first: Batch[], budgets: readonly number[], untilWork: number): Batch[] {
  const { market, part } = shop;
  if (first.length === 0) return first;
  const priorities = [...new Set(part.kinds.map((kind) => kind.priority))].sort((a, b) => b - a);
  const tiers = part.kinds.map((kind) => priorities.indexOf(kind.priority));
  // One pod outweighs any number in the next tier, as far as floating point can reach.
  const step = Math.min(1e9, 1e150 ** (1 / priorities.length));
  const ranks = tiers.map((tier) => step ** (priorities.length - 1 - tier));
  const outcomeOf = (batches: Batch[]): Outcome => {
    const missing = priorities.map(() => 0);
    tiers.forEach((tier, kind) => {
      missing[tier]! += market.left[kind]!;
    });
    return { batches, missing };
  };

  let best = outcomeOf(first);
  let latest = first;
  for (
    let tries = 0, idle = 0;
    tries < TACTICS.length || (idle < MOST_IDLE_TRIES && market.work < untilWork);
    tries++, idle++
  ) {
    const kept = tries < TACTICS.length ? [] : shop.ruin(best.batches, shop.bulks);
    offerAllBut(shop, kept);
    const tactic = TACTICS[tries % TACTICS.length]!;
    setWorths(shop, tactic, ranks);
    setCosts(shop, tactic, budgets, latest);
    latest = kept.concat(shop.cover.run(unspentAfter(budgets, kept)));
    const outcome = outcomeOf(latest);
    if (isBetter(outcome, best)) {
      best = outcome;
      idle = 0;
    }
  }
  return best.batches;
}

function isBetter(outcome: Outcome, than: Outcome): boolean {
  const tier = outcome.missing.findIndex((pods, at) => pods !== than.missing[at]);
  return tier < 0 ? costOf(outcome.batches) < costOf(than.batches) : outcome.missing[tier]! < than.missing[tier]!;
}

function offerAllBut({ market, part }: Workshop, kept: readonly Batch[]): void {
  market.left.set(part.counts);
  for (const { load, copies } of kept) addPods(market.left, load, -copies);
}

function setWorths(shop: Workshop, { byBulk, deference }: Tactic, ranks: readonly number[]): void {
  const { worths, urgencies } = shop.market;
  shop.shake(0.05, 0);
  shop.cover.optimism = 1;
  ranks.forEach((rank, kind) => {
    worths[kind] = (byBulk ? shop.bulks[kind]! : 1) * rank ** deference;
    urgencies[kind]! *= rank ** (1 - deference);
  });
}

/** A budget is as scarce as the last try came near to using it up. */
function setCosts(
  { part, cover }: Workshop,
  { thrift }: Tactic,
  budgets: readonly number[],
  latest: readonly Batch[],
): void {
  const tolls = unspentAfter(budgets, latest).map((unspent, at) => {
    const budget = budgets[at]!;
    return budget > 0 && budget < Infinity ? (1 - unspent / budget) ** 4 / budget : 0;
  });
  const bill = costOf(latest);
  for (const { id, cost, spends } of part.offers) {
    const toll = spends.reduce((sum, amount, at) => sum + amount * tolls[at]!, 0);
    cover.costs[id] = ((1 - thrift) * cost) / bill + thrift * toll;
  }
}
