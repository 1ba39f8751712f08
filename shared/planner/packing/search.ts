import { type Batch, costOf, joined, unspentAfter, worthOf } from './load.ts';
import type { Part } from './part.ts';
import { ration, topUp } from './ration.ts';
import { Workshop } from './workshop.ts';

/** Of the work, for packing everything at once. Repacking gets the rest, and its least share whatever was spent. */
const OPENING_SHARE = 0.6;
const LEAST_REPACK_SHARE = 0.3;
/** Tries in a row without a saving, after which the search stops early. */
const MOST_IDLE_ROUNDS = 40;
const MOST_IDLE_REPACKS = 150;

function podsIn({ counts }: Part): number {
  return counts.reduce((sum, count) => sum + count, 0);
}

/**
 * How far a worth moves in a round. In a plan of few nodes, one node's waste is mostly chance. If they also hold many
 * pods each, it says nothing about any one kind, and trying other types and zones does more good.
 */
function paceFor(part: Part, batches: readonly Batch[]): number {
  const nodes = batches.reduce((sum, { copies }) => sum + copies, 0);
  return nodes <= 8 && podsIn(part) > 64 * nodes ? 0 : Math.min(0.8, 0.05 * nodes);
}

/** In the units of `Market.work`. It grows with the pods, as does the money at stake, but ever more slowly. */
function workFor(part: Part): number {
  const pods = podsIn(part);
  return Math.min(1e7, 2.5e5 + 700 * pods * Math.min(1, (pods / 1000) ** -0.4));
}

/** The cheapest nodes that it finds for the most pods that the budgets allow. The least efficient come last. */
export function search(part: Part, budgets: readonly number[]): Batch[] {
  const shop = new Workshop(part);
  const { market } = shop;
  const work = workFor(part);
  const worths = shop.bulks.slice();
  shop.shake({ urgency: 0, cost: 0 });
  const first = shop.cover.run(budgets);
  const fits = market.isEmpty();
  const start = fits
    ? correctWorths(shop, first, worths, budgets, work * OPENING_SHARE)
    : ration(shop, first, budgets, market.work + work * OPENING_SHARE);
  const repacked = repack(shop, start, worths, budgets, Math.max(work, market.work + work * LEAST_REPACK_SHARE));
  const efficiency = ({ load }: Batch): number => worthOf(load, shop.bulks) / load.offer.cost;
  return (fits ? repacked : topUp(shop, repacked, budgets))
    .map((batch) => ({ batch, key: efficiency(batch) }))
    .sort((a, b) => b.key - a.key)
    .map(({ batch }) => batch);
}

/**
 * Packs everything again and again. Each time, a kind's worth moves toward its share of what its nodes cost, so that
 * pods which ended on wasteful nodes are placed earlier, in better company. Returns the best round.
 */
function correctWorths(
  shop: Workshop,
  first: Batch[],
  worths: Float64Array,
  budgets: readonly number[],
  untilWork: number,
): Batch[] {
  const { market, part } = shop;
  let best = first;
  let latest = first;
  const pace = paceFor(part, first);
  for (let idle = 0; idle < MOST_IDLE_ROUNDS && market.isEmpty(); idle++) {
    const shares = costShares(latest, worths);
    for (let kind = 0; kind < worths.length; kind++) worths[kind]! *= (shares[kind]! / part.counts[kind]!) ** pace;
    if (market.work >= untilWork) break;
    market.left.set(part.counts);
    market.worths.set(worths);
    shop.shake({ urgency: 0.02, cost: pace === 0 ? 0.02 : 0 });
    latest = shop.cover.run(budgets);
    if (market.isEmpty() && costOf(latest) < costOf(best)) {
      best = latest;
      idle = 0;
    }
  }
  return best;
}

/** For each kind, the sum over its pods of their node's cost for a unit of worth. */
function costShares(batches: readonly Batch[], worths: Float64Array): Float64Array {
  const shares = new Float64Array(worths.length);
  for (const { load, copies } of batches) {
    const share = (copies * load.offer.cost) / worthOf(load, worths);
    for (let at = 0; at < load.kinds.length; at++) shares[load.kinds[at]!]! += share * load.counts[at]!;
  }
  return shares;
}

/** Empties a few nodes at a time and packs their pods afresh, keeping each result that costs no more. */
function repack(
  shop: Workshop,
  start: Batch[],
  worths: Float64Array,
  budgets: readonly number[],
  untilWork: number,
): Batch[] {
  const { market } = shop;
  let best = start;
  for (let idle = 0; idle < MOST_IDLE_REPACKS && market.work < untilWork && best.length > 0; idle++) {
    // Learnt worths suit pods that take much of a node; plain bulk suits small ones.
    const byBulk = shop.random() < 0.5;
    const kept = shop.ruin(best, byBulk ? shop.bulks : worths);
    if (byBulk) market.reprice();
    else {
      market.setRates(shop.rates);
      market.worths.set(worths);
    }
    shop.shake({ urgency: 0.06, cost: 0.03 });
    const fresh = shop.cover.run(unspentAfter(budgets, kept));
    const saving = 1 - (costOf(kept) + costOf(fresh)) / costOf(best);
    if (!market.isEmpty() || saving < -1e-12) continue;
    best = joined(kept, fresh);
    if (saving > 1e-12) idle = 0;
  }
  return best;
}
