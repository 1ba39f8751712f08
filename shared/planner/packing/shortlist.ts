import type { Demand, Kind } from './kinds.ts';
import type { Bin } from './problem.ts';

export interface Candidate {
  /** Among the problem's bins. */
  readonly index: number;
  /** Among all bins by price. */
  readonly rank: number;
  readonly bin: Bin;
}

/** Groups of bins that the same kinds are allowed on, each cheapest first. */
export type Shortlist = readonly (readonly Candidate[])[];

/** Cheapest first, and in their own order where prices are equal. */
export function byPrice(bins: readonly Bin[]): Candidate[] {
  // Price and index share one number, as the native sort is many times quicker than a cold comparator.
  const size = bins.length;
  const keys = new Float64Array(size);
  for (let index = 0; index < size; index++)
    keys[index] = Math.round(Math.min(bins[index]!.price, 1e3) * 1e6) * size + index;
  keys.sort();
  const sorted: Candidate[] = [];
  for (let rank = 0; rank < size; rank++) {
    const index = (keys[rank]! % size) | 0;
    sorted.push({ index, rank, bin: bins[index]! });
  }
  return sorted;
}

export function fitsWithin(needs: readonly number[], room: readonly number[]): boolean {
  for (let dim = 0; dim < needs.length; dim++) {
    if (needs[dim]! > room[dim]! && needs[dim]! > 0) return false;
  }
  return true;
}

export function suits(kind: Kind, { index, bin }: Candidate): boolean {
  return kind.allowed[index] !== 0 && fitsWithin(kind.needs, bin.room);
}

export function totalNeeds(demand: Demand): number[] {
  const total: number[] = [];
  demand.forEach((count, { needs }) => {
    for (let dim = 0; dim < needs.length; dim++) total[dim] = (total[dim] ?? 0) + needs[dim]! * count;
  });
  return total;
}

/** Whether `bin` holds whatever `other` does. Room beyond the whole demand is no advantage. */
export function isAsRoomy(bin: Bin, other: Bin, total: readonly number[]): boolean {
  for (let dim = 0; dim < total.length; dim++) {
    if (bin.room[dim]! < other.room[dim]! && bin.room[dim]! < total[dim]! && total[dim]! > 0) return false;
  }
  return true;
}

/** Splits each group in two by the mask. Group 0 stays the one that no mask allows. */
function refine(groups: Int32Array, groupCount: number, candidates: readonly Candidate[], mask: Uint8Array): number {
  const renumbered = new Int32Array(2 * groupCount);
  let count = 1;
  for (let at = 0; at < groups.length; at++) {
    const half = 2 * groups[at]! + (mask[candidates[at]!.index] === 0 ? 0 : 1);
    if (half > 0 && renumbered[half] === 0) renumbered[half] = count++;
    groups[at] = renumbered[half]!;
  }
  return count;
}

function keepUnlessReplaced(
  kept: Candidate[],
  candidate: Candidate,
  total: readonly number[],
  budgeted: boolean,
): void {
  // A replacement is most often among the last few kept, which are nearest in size.
  for (let at = kept.length - 1; at >= 0; at--) {
    const { bin } = kept[at]!;
    if (isAsRoomy(bin, candidate.bin, total) && (!budgeted || fitsWithin(bin.spends, candidate.bin.spends))) return;
  }
  kept.push(candidate);
}

/** Drops each bin for which a cheaper one would always do. `candidates` come cheapest first. */
export function shortlist(candidates: readonly Candidate[], demand: Demand, budgeted: boolean): Shortlist {
  const masks = new Set<Uint8Array>();
  for (const kind of demand.keys()) masks.add(kind.allowed);
  const groups = new Int32Array(candidates.length);
  let groupCount = 1;
  for (const mask of masks) groupCount = refine(groups, groupCount, candidates, mask);

  const total = totalNeeds(demand);
  const kept = Array.from({ length: groupCount - 1 }, (): Candidate[] => []);
  for (let at = 0; at < candidates.length; at++) {
    if (groups[at]! > 0) keepUnlessReplaced(kept[groups[at]! - 1]!, candidates[at]!, total, budgeted);
  }
  return kept;
}
