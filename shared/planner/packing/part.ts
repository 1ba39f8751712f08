import type { Demand, Kind } from './kinds.ts';
import { type Candidate, type Shortlist, suits, totalNeeds } from './shortlist.ts';
import { surchargedPrice } from './surcharge.ts';

export const NO_BUDGETS: readonly number[] = [];

export interface Offer {
  readonly id: number;
  readonly bin: number;
  /** The price, with the surcharges that settle near ties. */
  readonly cost: number;
  readonly room: Float64Array;
  readonly spends: readonly number[];
  /** Its audience's. */
  readonly admits: Uint8Array;
}

// These two are classes because V8 discards the code that it has optimised when an object literal first runs again.

/** Offers that admit the same kinds. */
export class Audience {
  /** Non-zero for each kind that is allowed. */
  readonly admits: Uint8Array;
  /** Cheapest first. */
  readonly offers: readonly Offer[];

  constructor(offers: readonly Offer[]) {
    this.admits = offers[0]!.admits;
    this.offers = offers.toSorted((a, b) => a.cost - b.cost);
  }
}

/** A piece of the problem that is solved by itself, in flat arrays. Kinds are named by their index here. */
export class Part {
  readonly kinds: readonly Kind[];
  readonly counts: Int32Array;
  /** Only the dimensions that can run out. */
  readonly dims: number;
  /** At `kind * dims + dim`. */
  readonly needs: Float64Array;
  /** By id. */
  readonly offers: readonly Offer[];
  readonly audiences: readonly Audience[];

  /** `ranking` is every bin by price. Unless `budgeted`, offers spend nothing. */
  constructor(demand: Demand, listed: Shortlist, ranking: readonly Candidate[], budgeted: boolean) {
    const kinds = [...demand.keys()];
    const total = totalNeeds(demand);
    const groups = listed
      .map((group) => group.filter((candidate) => kinds.some((kind) => suits(kind, candidate))))
      .filter((group) => group.length > 0);
    const dims = scarceDims(kinds, total, groups.flat());
    let id = 0;
    const offers = groups.map((group) => {
      const admits = new Uint8Array(kinds.map((kind) => kind.allowed[group[0]!.index]!));
      return group.map(
        (candidate): Offer => ({
          id: id++,
          bin: candidate.index,
          cost: surchargedPrice(candidate, ranking, total),
          room: new Float64Array(dims.map((dim) => Math.max(0, Math.min(candidate.bin.room[dim]!, total[dim]!)))),
          spends: budgeted ? candidate.bin.spends : NO_BUDGETS,
          admits,
        }),
      );
    });
    this.kinds = kinds;
    this.counts = new Int32Array(demand.values());
    this.dims = dims.length;
    this.needs = new Float64Array(kinds.flatMap(({ needs }) => dims.map((dim) => needs[dim]!)));
    this.offers = offers.flat();
    this.audiences = offers.map((group) => new Audience(group));
  }
}

/** Leaves out each dimension that cannot run out, in any bin, before one of the others does. */
function scarceDims(kinds: readonly Kind[], total: readonly number[], candidates: readonly Candidate[]): number[] {
  const outlasts = (dim: number, other: number): boolean => {
    let ratio = 0;
    for (const { needs } of kinds) if (needs[dim]! > ratio * needs[other]!) ratio = needs[dim]! / needs[other]!;
    return candidates.every(
      ({ bin: { room } }) => room[dim]! >= total[dim]! || room[dim]! > ratio * Math.max(0, room[other]!),
    );
  };
  let dims = [...total.keys()].filter((dim) => total[dim]! > 0);
  for (const dim of dims.toReversed()) {
    const others = dims.filter((other) => other !== dim);
    if (others.some((other) => outlasts(dim, other))) dims = others;
  }
  return dims;
}
