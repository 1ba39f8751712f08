import { lowest } from '../../model/collections.ts';
import { LABEL } from '../../model/names.ts';
import { Market } from '../supply/market.ts';
import { labelSets } from '../supply/open-labels.ts';
import type { PoolModel } from '../supply/pool-model.ts';
import type { Supply } from '../supply/supply.ts';
import { registeredAs } from '../supply/usage.ts';
import type { PlanInput } from '../types.ts';
import type { Work } from './work.ts';

/** The zone of each node that counts towards the pool's `replicas`. */
function zonesOfMembers({ view, incoming = [] }: PlanInput, pool: string): (string | undefined)[] {
  const staying = view.node.valueSeq().filter(({ labels, deleting }) => labels[LABEL.pool] === pool && !deleting);
  const coming = incoming.filter(
    (node) => node.pool === pool && registeredAs(view, node)?.[1].labels[LABEL.pool] !== pool,
  );
  return [...staying.map(({ labels }) => labels[LABEL.zone]), ...coming.map(({ zone }) => zone)];
}

export function lacksStaticNodes(input: PlanInput): boolean {
  return input.view.pool.some(
    ({ replicas }, name) => replicas !== undefined && zonesOfMembers(input, name).length < replicas,
  );
}

function topUp(work: Work, supply: Supply, pool: PoolModel, dimensions: readonly string[]): void {
  const zones = zonesOfMembers(supply.input, pool.name);
  const missing = (pool.pool.replicas ?? 0) - zones.length;
  if (missing <= 0) return;
  const market = new Market(supply, [pool], dimensions, ({ openLabels }) => labelSets(openLabels));
  const nodesByZone = new Map(
    [...pool.subnets.keys()].map((zone) => [zone, zones.filter((each) => each === zone).length]),
  );
  for (let launched = 0; launched < missing; launched++) {
    const cheapest = [...market.aisles.values()]
      .flatMap((aisle) => aisle.find((offer) => offer.holdsDaemons && !work.budgets.blocker(offer, 0)) ?? [])
      .sort((a, b) => a.model.price - b.model.price);
    const offer = lowest(cheapest, ({ site }) => nodesByZone.get(site.zone) ?? 0);
    if (!offer) return;
    nodesByZone.set(offer.site.zone, (nodesByZone.get(offer.site.zone) ?? 0) + 1);
    work.launch(market, offer, 0);
  }
}

/** Brings each static pool up to its count with the cheapest nodes that hold its DaemonSets, even across zones. */
export function launchStaticNodes(work: Work, supply: Supply, dimensions: readonly string[]): void {
  for (const pool of supply.working) if (pool.pool.replicas !== undefined) topUp(work, supply, pool, dimensions);
}
