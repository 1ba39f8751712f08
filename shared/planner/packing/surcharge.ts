import { type Candidate, isAsRoomy } from './shortlist.ts';

const MID_SIZE_VCPUS = { least: 8, most: 64 };
const PER_HALVING = 0.001;
const PER_DOUBLING = 0.005;
/** A type stands in for another if it holds as much for at most this multiple of the price. */
const STAND_IN_PRICE = 1.25;
const WITHOUT_STAND_IN = 0.005;
/** Keeps ratios finite when an overlay makes a type free. */
const LEAST_COST = 1e-7;

/**
 * The price as packing sees it. Small surcharges settle near ties: for mid-sized nodes, which are easier to get, to
 * drain and to lose, and against a type that nothing could replace in a stock-out.
 */
export function surchargedPrice(candidate: Candidate, ranking: readonly Candidate[], total: readonly number[]): number {
  const { price, vcpus } = candidate.bin;
  const small = Math.max(0, Math.log2(MID_SIZE_VCPUS.least / Math.max(1, vcpus))) * PER_HALVING;
  const large = Math.max(0, Math.log2(vcpus / MID_SIZE_VCPUS.most)) * PER_DOUBLING;
  const alone = hasStandIn(candidate, ranking, total) ? 0 : WITHOUT_STAND_IN;
  return Math.max(price, LEAST_COST) * (1 + small + large + alone);
}

function hasStandIn({ rank, bin }: Candidate, ranking: readonly Candidate[], total: readonly number[]): boolean {
  const dearest = bin.price * STAND_IN_PRICE;
  for (let at = rank + 1; at < ranking.length && ranking[at]!.bin.price <= dearest; at++) {
    // The same price means the same type in another zone.
    const other = ranking[at]!.bin;
    if (other.price !== bin.price && isAsRoomy(other, bin, total)) return true;
  }
  return false;
}
