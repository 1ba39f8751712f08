import { getOrCreate, sum } from '../../model/collections.ts';
import { pack } from '../packing/pack.ts';
import type { Packing } from '../packing/problem.ts';
import type { Ask } from '../rules/ask.ts';
import { ROUNDING } from '../supply/budgets.ts';
import { type Market, weighedPrice } from '../supply/market.ts';
import { valuesOf } from '../supply/supply.ts';
import { likenessTest, loadOn } from './alternatives.ts';
import type { Group } from './demand.ts';
import { launchPatterns } from './launch.ts';
import { weightOf } from './shelf.ts';
import type { Ties } from './ties.ts';
import { type Member, perNodeRules, toSupply } from './to-packing.ts';
import type { Job, NewNode, Work } from './work.ts';

/** The pods of one node, which move only together. */
interface Bundle {
  readonly node: NewNode;
  readonly pods: number;
  readonly seats: readonly { readonly job: Job; readonly ask: Ask; readonly count: number }[];
  readonly allowed: Uint8Array;
}

/** Nodes that may move to the same offers share one mask, as the packer wants. */
function maskMaker(work: Work, market: Market): (node: NewNode) => Uint8Array {
  const keys = work.draft.topologyKeys;
  const ids = new Map<object, number>();
  const masks = new Map<string, Uint8Array>();
  return (node) => {
    const weight = weightOf(node.offer);
    const parts = [node.daemons, ...new Set(Array.from(node.asks, (ask) => market.accessOf(ask)))];
    const id = `${weight} ${valuesOf(keys, node.offer)} ${parts.map((part) => getOrCreate(ids, part, () => ids.size))}`;
    return getOrCreate(masks, id, () => {
      const isAlike = likenessTest(node, keys);
      return Uint8Array.from(market.offers, (offer) =>
        Number(offer.holdsDaemons && !work.budgets.isBanned(offer) && weightOf(offer) === weight && isAlike(offer)),
      );
    });
  };
}

function bundlesOf(work: Work, market: Market, jobs: readonly Job[], nodes: readonly NewNode[]): Bundle[] {
  const jobOf = new Map<Group, Job>(jobs.map((job) => [job.group, job]));
  const maskFor = maskMaker(work, market);
  return nodes.map((node) => ({
    node,
    pods: work.podsOn(node),
    allowed: maskFor(node),
    seats: [...node.asks].flatMap((ask) => {
      const job = jobOf.get(ask.group);
      return job ? [{ job, ask, count: work.placed.get(node)?.get(ask.group) ?? 0 }] : [];
    }),
  }));
}

function packBundles(
  work: Work,
  ties: Ties,
  market: Market,
  bundles: readonly Bundle[],
  kept: readonly number[],
): Packing {
  const pods = sum(bundles, (bundle) => bundle.pods);
  const podsAt = market.dimensions.indexOf('pods');
  for (const { node } of bundles) work.budgets.spend(node.paid, -1);
  work.budgets.spend(kept);
  const supply = toSupply(market, work.budgets, ({ room }) => Math.min(pods, room[podsAt] ?? pods));
  work.budgets.spend(kept, -1);
  for (const { node } of bundles) work.budgets.spend(node.paid);
  const members = bundles.flatMap(({ seats }, item) => seats.map((seat): Member => [item, seat]));
  const { caps, conflicts } = perNodeRules(members, ties);
  return pack({
    ...supply,
    items: bundles.map(({ node, allowed }) => ({ needs: loadOn(work, node), count: 1, allowed, priority: 0 })),
    // A bundle may have taken all that a cap allows.
    caps: caps.map(({ items }) => ({ items, most: 1 })),
    conflicts,
  });
}

/**
 * Has the packer put the contents of these nodes on fewer, and returns whether it did. That must cost no more, unless
 * it is done so that the budgets have `kept` left.
 */
export function mergeNodes(
  work: Work,
  ties: Ties,
  jobs: readonly Job[],
  nodes: readonly NewNode[],
  kept: readonly number[] = [],
): boolean {
  const market = nodes[1]?.market;
  if (!market) return false;
  const bundles = bundlesOf(work, market, jobs, nodes);
  const { patterns, leftover } = packBundles(work, ties, market, bundles, kept);
  const bought = patterns.flatMap(({ bin, copies }) =>
    Array.from({ length: copies }, () => market.offers[bin] ?? []).flat(),
  );
  const isDearer = sum(bought, weighedPrice) > sum(nodes, ({ offer }) => weighedPrice(offer)) + ROUNDING;
  if (leftover.some((count) => count > 0) || bought.length === nodes.length || (isDearer && kept.length === 0))
    return false;
  for (const { node, seats } of bundles) {
    for (const { job, ask, count } of seats) work.place(job, ask, node, -count);
    work.cancel(node);
  }
  const { slots } = launchPatterns(work, market, bundles, patterns, (item) => bundles[item]?.pods ?? 0);
  for (const bundle of bundles) {
    for (const { node } of slots.get(bundle) ?? []) {
      for (const { job, ask, count } of bundle.seats) work.place(job, ask, node, count);
    }
  }
  return true;
}
