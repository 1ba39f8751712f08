import { fits, isExotic, type Offer } from '../supply/market.ts';
import { isTypeKey } from '../supply/pool-requirements.ts';
import { valuesOf } from '../supply/supply.ts';
import { Variety } from '../supply/variety.ts';
import { firstAtPrice } from './launch.ts';
import type { NewNode, Work } from './work.ts';

/** CreateFleet is offered at most this many types, the first choice included. */
const MOST_TYPES = 60;
/** Any type up to this multiple of the first choice's price is near enough. */
const NEAR_PRICE = 1.15;
/** The band widens, up to the ceiling, until a launch has this many types. */
const DIVERSITY = { 'on-demand': { types: 3, ceiling: 1.5 }, spot: { types: 15, ceiling: 4 } };

/** Whether another type of the node's site would serve its pods just as well. */
function standInTest(work: Work, node: NewNode): (offer: Offer) => boolean {
  const { market, offer: first } = node;
  const { used } = work.draft.addedTo(node);
  const load = market.dimensions.map((name) => used[name] ?? 0);
  const asks = [...node.asks];
  const masks = [...new Set(asks.map((ask) => market.accessOf(ask).admitted))];
  const keys = work.draft.topologyKeys.filter(isTypeKey);
  const domain = valuesOf(keys, first);
  const needsDaemons = asks.some(({ affinity }) => affinity.length > 0);
  return (offer) =>
    fits(load, offer) &&
    masks.every((mask) => mask[offer.index]) &&
    valuesOf(keys, offer) === domain &&
    (!needsDaemons || first.daemons.every((daemon) => offer.daemons.includes(daemon)));
}

/** Moves the node to the cheapest type that holds its pods. Between equals, that is not a metal or GPU type. */
export function shrink(work: Work, node: NewNode): void {
  const standsIn = standInTest(work, node);
  const pods = work.podsOn(node);
  const aisle = node.market.aisles.get(node.offer.site) ?? [];
  const best = aisle.find(
    (offer) => offer === node.offer || (standsIn(offer) && !work.budgets.blocker(offer, pods, node.paid)),
  );
  node.offer = best ?? node.offer;
  work.pay(node, work.budgets.costs(node.offer, pods));
}

function chargeFor(work: Work, node: NewNode, offer: Offer, pods: number): boolean {
  if (work.budgets.isEmpty) return true;
  if (work.budgets.blocker(offer, pods, node.paid)) return false;
  const costs = work.budgets.costs(offer, pods).map((cost, index) => Math.max(cost, node.paid[index] ?? 0));
  work.pay(node, costs);
  return true;
}

/** Charges the budgets for the largest of the types, since EC2 may deliver any of them. */
export function chooseAlternatives(work: Work, node: NewNode): string[] {
  const { site, model } = node.offer;
  const { types: enough, ceiling } = DIVERSITY[site.capacityType];
  const aisle = node.market.aisles.get(site) ?? [];
  const standsIn = standInTest(work, node);
  const pods = work.podsOn(node);
  const variety = new Variety(site.pool.pool);
  variety.add(node.offer);
  const chosen: string[] = [];
  let at = firstAtPrice(aisle, model.price);
  for (let offer = aisle[at]; offer && chosen.length + 1 < MOST_TYPES; offer = aisle[++at]) {
    const near = offer.model.price <= model.price * (chosen.length + 1 < enough ? ceiling : NEAR_PRICE);
    if (!near && variety.shortfall === 0) break;
    if (offer === node.offer || !standsIn(offer)) continue;
    // Places are kept for the types that `minValues` still needs.
    const hasPlace = chosen.length + 1 + variety.shortfall < MOST_TYPES;
    const suits = near && hasPlace && (isExotic(model.type) || !isExotic(offer.model.type));
    if (!(suits || variety.lacks(offer)) || !chargeFor(work, node, offer, pods)) continue;
    chosen.push(offer.model.type.name);
    variety.add(offer);
  }
  return chosen;
}
