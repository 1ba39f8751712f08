import { MANY_PODS } from './kinds.ts';
import type { Load } from './load.ts';
import type { Market } from './market.ts';
import { OpenNode } from './open-node.ts';
import type { Offer, Part } from './part.ts';

/** A kind takes this share of the room that it could, and then competes again. */
const SHARE_AT_ONCE = 0.33;
/** A node is not worth improving once less than this share of its cost is unused. */
const TIGHT = 0.004;
const MOST_EXCHANGES = 3;
const KINDS_TO_EXCHANGE = 3;

/** Fills one node with the most value that it can find: a knapsack in several dimensions, solved greedily. */
export class Filler {
  readonly node: OpenNode;
  private readonly part: Part;
  private readonly market: Market;
  /** What a unit of each resource counts for on this node now. */
  private readonly weights: Float64Array;
  /** Worth times urgency. */
  private readonly values: Float64Array;
  /** The kinds that the offer admits. The first `fitting` of them may still fit. */
  private readonly eligible: Int32Array;
  private eligibleCount = 0;
  private fitting = 0;
  /** The best exchange found so far. */
  private readonly gain = new Float64Array(1);
  private incoming = 0;

  constructor(part: Part, market: Market) {
    this.part = part;
    this.market = market;
    this.node = new OpenNode(part);
    this.weights = new Float64Array(part.dims);
    this.values = new Float64Array(part.kinds.length);
    this.eligible = new Int32Array(part.kinds.length);
  }

  fill(offer: Offer): Load {
    this.node.open(offer);
    this.gather(offer);
    this.pour(offer);
    for (let tries = 0; tries < MOST_EXCHANGES && this.isLoose(offer) && this.exchange(); tries++) this.pour(offer);
    this.market.work += 100 + 20 * this.node.arrivalCount;
    return this.node.close(offer);
  }

  private gather({ admits }: Offer): void {
    const { live, worths, urgencies } = this.market;
    let count = 0;
    for (let at = 0; at < live.length; at++) {
      const kind = live[at]!;
      if (admits[kind] === 0) continue;
      this.values[kind] = worths[kind]! * urgencies[kind]!;
      this.eligible[count++] = kind;
    }
    this.eligibleCount = count;
    this.market.work += live.length;
  }

  /** Adds the densest kind until none fits. Each takes only part of the room, so that the mix can be corrected. */
  private pour(offer: Offer): void {
    const { node } = this;
    this.fitting = this.eligibleCount;
    for (let at = this.densest(offer); at >= 0; at = this.densest(offer)) {
      const kind = this.eligible[at]!;
      const wanted = this.market.left[kind]! - node.held[kind]!;
      const room = node.roomFor(kind, MANY_PODS);
      const count = Math.min(wanted, Math.ceil(room * SHARE_AT_ONCE));
      if (count > 0) node.add(kind, count);
      if (room === 0) this.setAsideBlocked();
      else if (count === wanted || count === room) this.setAside(at);
    }
  }

  /** A full tally can block many kinds at once, and `densest` looks only at resources. */
  private setAsideBlocked(): void {
    this.market.work += this.fitting;
    for (let at = this.fitting - 1; at >= 0; at--)
      if (this.node.roomFor(this.eligible[at]!, 1) === 0) this.setAside(at);
  }

  private setAside(at: number): void {
    const { eligible } = this;
    const kind = eligible[at]!;
    eligible[at] = eligible[--this.fitting]!;
    eligible[this.fitting] = kind;
  }

  /**
   * The position of the kind with the most value for the room that it takes, or -1. A resource counts for more the
   * further it has run down, which steers the contents toward the offer's own mix.
   */
  private densest({ room }: Offer): number {
    const { dims, needs } = this.part;
    const { eligible, weights, values, market } = this;
    const { free } = this.node;
    for (let dim = 0; dim < dims; dim++) {
      const pressure = (room[dim]! + 1e-3) / (free[dim]! + 1e-3);
      weights[dim] = market.rates[dim]! * pressure * pressure;
    }
    market.work += this.fitting + 20;
    let best = -1;
    let bestDensity = 0;
    for (let at = 0; at < this.fitting; at++) {
      const kind = eligible[at]!;
      let bulk = 1e-30;
      let dim = 0;
      for (; dim < dims && needs[kind * dims + dim]! <= free[dim]!; dim++)
        bulk += needs[kind * dims + dim]! * weights[dim]!;
      const density = values[kind]! / bulk;
      if (dim < dims) this.setAside(at--);
      else if (density > bestDensity) {
        best = at;
        bestDensity = density;
      }
    }
    return best;
  }

  private isLoose({ cost }: Offer): boolean {
    let unused = 0;
    for (let dim = 0; dim < this.part.dims; dim++) unused += this.node.free[dim]! * this.market.rates[dim]!;
    return unused > cost * TIGHT;
  }

  /** Makes the best exchange of one or two of the last pods for pods of another kind. Returns whether one gained. */
  private exchange(): boolean {
    const { node } = this;
    let outgoing = -1;
    let outgoingCount = 0;
    this.gain[0] = 0;
    for (let at = Math.max(0, node.arrivalCount - KINDS_TO_EXCHANGE); at < node.arrivalCount; at++) {
      const kind = node.arrivals[at]!;
      const most = Math.min(node.held[kind]!, 2);
      for (let count = 1; count <= most; count++) {
        node.add(kind, -1);
        if (!this.findsBetter(kind, count)) continue;
        outgoing = kind;
        outgoingCount = count;
      }
      node.add(kind, most);
    }
    if (outgoing < 0) return false;
    node.add(outgoing, -outgoingCount);
    node.add(this.incoming, node.roomFor(this.incoming, this.market.left[this.incoming]! - node.held[this.incoming]!));
    return true;
  }

  private findsBetter(outgoing: number, count: number): boolean {
    const { node, eligible, values, gain, market } = this;
    const lost = values[outgoing]! * count * (1 + 1e-9);
    let found = false;
    for (let at = 0; at < this.eligibleCount; at++) {
      const kind = eligible[at]!;
      const wanted = market.left[kind]! - node.held[kind]!;
      if (wanted * values[kind]! - lost <= gain[0]!) continue;
      const gained = node.roomFor(kind, wanted) * values[kind]! - lost;
      if (gained > gain[0]! && kind !== outgoing) {
        gain[0] = gained;
        this.incoming = kind;
        found = true;
      }
    }
    market.work += 2 * this.eligibleCount + 20;
    return found;
  }
}
