import type { Draft } from '../cluster/draft.ts';
import type { Host } from '../cluster/node.ts';
import { amountOf } from '../explain/fact.ts';
import type { Limit } from './rule.ts';

export function leftOn(host: Host, draft: Draft, resource: string): number {
  return (host.free[resource] ?? 0) - (draft.addedTo(host).used[resource] ?? 0);
}

export const resources: Limit = {
  code: 'resources',
  room({ group }, host, draft) {
    const { used } = draft.addedTo(host);
    let room = Infinity;
    for (const [resource, amount] of group.requests) {
      room = Math.min(room, Math.floor(((host.free[resource] ?? 0) - (used[resource] ?? 0)) / amount));
      if (room <= 0) return 0;
    }
    return room;
  },
  explain: ({ group }, host, draft) =>
    group.requests
      .filter(([resource, amount]) => leftOn(host, draft, resource) < amount)
      .map(([resource, amount]) => ({
        text: `${amountOf(resource, leftOn(host, draft, resource))} ${resource} is free; the pod asks for ${amountOf(resource, amount, Math.ceil)}`,
      })),
};
