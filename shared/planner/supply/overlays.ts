import type { ClusterView } from '../../model/cluster-view.ts';
import { byIdentity, sortedEntries } from '../../model/collections.ts';
import type { Overlay } from '../../model/pools.ts';
import type { Resources } from '../../model/resources.ts';
import type { NodeLike } from '../cluster/node.ts';
import { meetsAll } from '../rules/node-affinity.ts';

export const heaviestOverlaysFirst = byIdentity((overlays: ClusterView['overlay']): readonly Overlay[] =>
  sortedEntries(overlays)
    .map(([, overlay]) => overlay)
    .sort((a, b) => b.weight - a.weight),
);

export function overlaysOn(view: ClusterView, node: Pick<NodeLike, 'label'>): Overlay[] {
  return heaviestOverlaysFirst(view.overlay).filter(({ requirements }) => meetsAll(requirements, node));
}

export function overlaidPrice(listed: number, overlays: readonly Overlay[]): number {
  const change = overlays.find(({ price }) => price)?.price;
  if (!change) return listed;
  if (change.mode === 'set') return change.amount;
  return Math.max(0, listed + (change.mode === 'add' ? change.amount : (listed * change.amount) / 100));
}

export function overlaidCapacity(overlays: readonly Overlay[]): Resources {
  return Object.assign({}, ...overlays.map(({ capacity }) => capacity).reverse());
}
