import { cheapestOffer, type Load } from './load.ts';
import type { Offer, Part } from './part.ts';

/** The one node that is being filled. It knows what still fits, by room and by the caps and conflicts. */
export class OpenNode {
  readonly free: Float64Array;
  /** Pods of each kind on the node. */
  readonly held: Int32Array;
  /** The kinds that have been on the node, in order of arrival. */
  readonly arrivals: Int32Array;
  arrivalCount = 0;
  private readonly arrived: Uint8Array;
  private readonly part: Part;

  constructor(part: Part) {
    this.part = part;
    this.free = new Float64Array(part.dims);
    this.held = new Int32Array(part.kinds.length);
    this.arrivals = new Int32Array(part.kinds.length);
    this.arrived = new Uint8Array(part.kinds.length);
  }

  open(offer: Offer): void {
    this.free.set(offer.room);
  }

  /** How many more pods of the kind fit, up to `wanted`. */
  roomFor(kind: number, wanted: number): number {
    const { dims, needs, kinds } = this.part;
    let most = wanted;
    for (let dim = 0; dim < dims; dim++) {
      const need = needs[kind * dims + dim]!;
      if (need * most > this.free[dim]!) most = (this.free[dim]! / need) | 0;
    }
    const { tallies } = kinds[kind]!;
    for (let at = 0; at < tallies.length; at++) {
      const tally = tallies[at]!;
      most = tally.rival !== undefined && tally.rival.pods > 0 ? 0 : Math.min(most, tally.most - tally.pods);
    }
    return most;
  }

  /** A negative count takes pods off. */
  add(kind: number, count: number): void {
    const { dims, needs, kinds } = this.part;
    for (let dim = 0; dim < dims; dim++) this.free[dim]! -= needs[kind * dims + dim]! * count;
    const { tallies } = kinds[kind]!;
    for (let at = 0; at < tallies.length; at++) tallies[at]!.pods += count;
    this.held[kind]! += count;
    if (this.arrived[kind] === 0) this.arrivals[this.arrivalCount++] = kind;
    this.arrived[kind] = 1;
  }

  /** Empties the node, and returns what it held. */
  close(offer: Offer): Load {
    const kinds: number[] = [];
    const counts: number[] = [];
    for (let at = 0; at < this.arrivalCount; at++) {
      const kind = this.arrivals[at]!;
      const count = this.held[kind]!;
      if (count > 0) {
        kinds.push(kind);
        counts.push(count);
        this.add(kind, -count);
      }
      this.arrived[kind] = 0;
    }
    this.arrivalCount = 0;
    return { offer, kinds, counts };
  }

  /** The cheapest single node for all these pods that spends within `allowance`, if there is one. */
  cheapestLoad(kinds: readonly number[], counts: readonly number[], allowance: readonly number[]): Load | undefined {
    const offer = cheapestOffer(this.part, kinds, counts, allowance);
    if (!offer) return undefined;
    this.open(offer);
    let at = 0;
    for (; at < kinds.length && this.roomFor(kinds[at]!, counts[at]!) === counts[at]; at++)
      this.add(kinds[at]!, counts[at]!);
    const load = this.close(offer);
    return at === kinds.length ? load : undefined;
  }
}
