import { getOrCreate, lowest, sum } from '../../model/collections.ts';
import type { Ask } from '../rules/ask.ts';
import { guardedRoom, guardsOf, localRoom } from '../rules/judge.ts';
import { isPerNode, matchesAll } from '../rules/pod-affinity.ts';
import { fits, type Market, type Offer, weighedPrice } from '../supply/market.ts';
import { valuesOf } from '../supply/supply.ts';
import { shrink } from './alternatives.ts';
import { mergeNodes } from './merge.ts';
import { weightOf } from './shelf.ts';
import type { Ties } from './ties.ts';
import type { Job, NewNode, Work } from './work.ts';

/** Pods that go on one node, in this order. */
type Party = { readonly job: Job; readonly ask: Ask; readonly count: number }[];

/** How many pods of its first member a party is tried with. */
const HEAD_COUNTS = [1, 2, 3, 4, 5, 6, 8, 11, 16];

/** Each merge can give a limit room for more nodes. */
const MOST_MERGES = 32;

function followsOnNode({ affinity }: Ask): boolean {
  return affinity.some((terms) => terms.some(isPerNode));
}

/** Pods that must share a node cannot be put to the packer singly, so they first get small nodes, pod by pod. */
class Companions {
  readonly #work: Work;
  readonly #ties: Ties;
  readonly #market: Market;
  readonly #askOf: (job: Job) => Ask;
  readonly #followers: readonly Job[];
  readonly #leaders = new Map<Job, Job[]>();

  constructor(work: Work, ties: Ties, market: Market, jobs: readonly Job[], askOf: (job: Job) => Ask) {
    this.#work = work;
    this.#ties = ties;
    this.#market = market;
    this.#askOf = askOf;
    this.#followers = jobs.filter((job) => followsOnNode(askOf(job)));
  }

  run(): void {
    for (const job of this.#followers) while (job.left > 0 && this.#seat(job));
  }

  /** The other pending jobs that could satisfy the job's affinity. */
  #leadersOf(job: Job): Job[] {
    return getOrCreate(this.#leaders, job, () =>
      this.#askOf(job)
        .affinity.filter((terms) => terms.some(isPerNode))
        .flatMap((terms) => {
          const selected = terms[0] ? this.#ties.selectedBy(terms[0]) : [];
          return selected.filter(({ group }) => matchesAll(this.#work.draft.view, terms, group.shape, group.pod));
        })
        .filter((other) => other !== job),
    );
  }

  /** The job, one leader, that leader's leader and so on, and then whoever else follows one of them. */
  #membersFor(job: Job): Job[] {
    const members: Job[] = [];
    for (let next: Job | undefined = job; next; ) {
      members.unshift(next);
      next = this.#freeLeaderOf(next, members);
    }
    for (const member of members) {
      const joiners = this.#followers.filter((other) => other.left > 0 && this.#leadersOf(other).includes(member));
      members.push(...joiners.filter((other) => !members.includes(other)));
    }
    return members;
  }

  /** Jobs that follow each other are peers: any of them can go first. */
  #freeLeaderOf(job: Job, taken: readonly Job[]): Job | undefined {
    return this.#leadersOf(job).find(
      (leader) => leader.left > 0 && !taken.includes(leader) && !this.#leadersOf(leader).includes(job),
    );
  }

  /** Shares each member's pods out among the head's, so that the head does not run out before its followers. */
  #partyOf(members: readonly Job[], heads: number): Party {
    const [head] = members;
    const shares = head && !followsOnNode(this.#askOf(head)) ? head.left : heads;
    return members.map((job) => ({ job, ask: this.#askOf(job), count: Math.ceil((job.left * heads) / shares) }));
  }

  /** The size of party that costs the least for each pod of its head. */
  #cheapestParty(members: readonly Job[]): Party {
    const masks = members.map((job) => this.#market.accessOf(this.#askOf(job)).admitted);
    const admits = ({ index }: Offer): boolean => masks.every((mask) => mask[index]);
    const priceEach = (heads: number): number => {
      const load = this.#loadOf(this.#partyOf(members, heads));
      const cheapest = Array.from(this.#market.aisles.values(), (aisle) =>
        aisle.find((offer) => fits(load, offer) && admits(offer)),
      );
      return Math.min(...cheapest.map((offer) => offer?.model.price ?? Infinity)) / heads;
    };
    const possible = HEAD_COUNTS.filter((heads) => heads <= (members[0]?.left ?? 1));
    return this.#partyOf(members, lowest(possible, priceEach) ?? 1);
  }

  #seat(job: Job): boolean {
    const members = this.#membersFor(job);
    const party = this.#cheapestParty(members);
    const essential = party.slice(0, members.indexOf(job) + 1);
    const offers = this.#offersFor(party, essential);
    const keys = this.#work.draft.topologyKeys;
    const refused = new Set<string>();
    for (const offer of offers) {
      const domain = offer.site.pool.name + valuesOf(keys, offer);
      if (refused.has(domain)) continue;
      if (this.#tryOn(offer, party, job, offers)) return true;
      refused.add(domain);
    }
    return false;
  }

  #loadOf(party: Party, most = Infinity): number[] {
    return this.#market.dimensions.map((_, dimension) =>
      sum(party, ({ job, count }) => (this.#market.needsOf(job.group)[dimension] ?? 0) * Math.min(most, count)),
    );
  }

  /** Offers that hold one pod of each essential member: those that suit the whole party best come first. */
  #offersFor(party: Party, essential: Party): Offer[] {
    const masks = party.map(({ ask }) => this.#market.accessOf(ask).admitted);
    const needed = masks.slice(0, essential.length);
    const [least, whole] = [this.#loadOf(essential, 1), this.#loadOf(party)];
    const pods = sum(party, ({ count }) => count);
    const { nodesByZone } = this.#work;
    return this.#market.offers
      .filter(
        (offer) =>
          fits(least, offer) && needed.every((mask) => mask[offer.index]) && !this.#work.budgets.blocker(offer, pods),
      )
      .map((offer) => ({
        offer,
        admitted: masks.reduce((count, mask) => count + (mask[offer.index] ?? 0), 0),
        weight: weightOf(offer),
        share: whole.reduce((share, need, at) => (need > 0 ? Math.min(share, (offer.room[at] ?? 0) / need) : share), 1),
        price: weighedPrice(offer),
        crowd: nodesByZone.get(offer.site.zone) ?? 0,
      }))
      .sort(
        (a, b) =>
          b.admitted - a.admitted || b.weight - a.weight || b.share - a.share || a.price - b.price || a.crowd - b.crowd,
      )
      .map(({ offer }) => offer);
  }

  #tryOn(offer: Offer, party: Party, job: Job, prospects: readonly Offer[]): boolean {
    const work = this.#work;
    const node = work.launch(
      this.#market,
      offer,
      sum(party, ({ count }) => count),
    );
    const seats = party.map((member) => ({ ...member, guards: guardsOf(member.ask, work.draft, prospects), taken: 0 }));
    // One pod of each at a time, and a leader takes a further seat only while its followers keep up.
    for (let moved = true; moved; ) {
      moved = false;
      for (const seat of seats) {
        const ahead = seats.some(
          (other) => other.job === job && seat.taken > 0 && seat.taken * other.count > other.taken * seat.count,
        );
        if (ahead || seat.taken === seat.count || !this.#hasRoom(seat, node)) continue;
        work.place(seat.job, seat.ask, node, 1);
        seat.taken++;
        moved = true;
      }
    }
    if (seats.some((seat) => seat.job === job && seat.taken > 0)) {
      shrink(work, node);
      return true;
    }
    for (const seat of seats) work.place(seat.job, seat.ask, node, -seat.taken);
    work.cancel(node);
    return false;
  }

  #hasRoom({ ask, guards }: { ask: Ask; guards: ReturnType<typeof guardsOf> }, node: NewNode): boolean {
    return localRoom(ask, node, this.#work.draft) > 0 && guardedRoom(guards, node) > 0;
  }
}

function makeRoomUnderLimit(work: Work, ties: Ties, jobs: readonly Job[], nodes: readonly NewNode[]): boolean {
  const least = lowest(nodes, ({ offer }) => offer.model.price)?.offer;
  if (!least || !work.budgets.blocker(least, 1)) return false;
  return mergeNodes(work, ties, jobs, nodes, work.budgets.costs(least, 1));
}

/** Launches nodes for pods with affinity to other pending pods on the same node, preferences first. */
export function seatCompanions(work: Work, ties: Ties, market: Market, jobs: readonly Job[]): void {
  const needsCompany = (ask: Ask): boolean => followsOnNode(ask) && market.accessOf(ask).aisles.length === 0;
  if (!jobs.some(({ wishes }) => needsCompany(wishes.ideal))) return;
  const chosen = (level: 'ideal' | 'required'): Job[] => jobs.filter(({ wishes }) => needsCompany(wishes[level]));
  const earlier = new Set(work.newNodes);
  for (let round = 0; round < MOST_MERGES; round++) {
    for (const level of ['ideal', 'required'] as const) {
      new Companions(work, ties, market, chosen(level), ({ wishes }) => wishes[level]).run();
    }
    const nodes = [...work.newNodes].filter((node) => !earlier.has(node));
    const isDone = chosen('required').every(({ left }) => left === 0);
    const merged = mergeNodes(work, ties, jobs, nodes);
    if (isDone || !(merged || makeRoomUnderLimit(work, ties, jobs, nodes))) return;
  }
}
