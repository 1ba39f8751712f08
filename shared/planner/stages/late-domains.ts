import { getOrCreate } from '../../model/collections.ts';
import { LABEL } from '../../model/names.ts';
import type { Host } from '../cluster/node.ts';
import { requiredAsk } from '../rules/ask.ts';
import { spreadGuards } from '../rules/spread.ts';
import type { Group } from './demand.ts';
import type { NewNode, Work } from './work.ts';

function endsSkewed({ placed, draft }: Work): boolean {
  const guardsByGroup = new Map<Group, ReturnType<typeof spreadGuards>>();
  for (const [host, groups] of placed) {
    for (const group of groups.keys()) {
      if (group.shape.spread.length === 0) continue;
      const guards = getOrCreate(guardsByGroup, group, () => spreadGuards(requiredAsk(group), draft));
      if (guards.some((guard) => guard.isOverfull(host))) return true;
    }
  }
  return false;
}

function foresee({ id, offer }: NewNode): Host {
  const label = (key: string): string | undefined => (key === LABEL.hostname ? 'a new node' : offer.label(key));
  return {
    id,
    stage: 'foreseen',
    label,
    taints: offer.taints,
    daemons: [],
    free: {},
    volumeLimits: {},
    residents: new Map(),
    standIns: [],
  };
}

/**
 * kube-scheduler takes spread domains from whichever nodes exist when it places a pod, and nodes join in any order.
 * So a plan must keep its skew with all of its nodes there. If it does not, this returns one of each kind of new node.
 */
export function lateDomains(work: Work, foreseen: readonly Host[]): Host[] {
  if (work.newNodes.size === 0) return [];
  for (const host of foreseen) work.draft.leave(host);
  const skewed = endsSkewed(work);
  // Explanations are worded later, and must see the domains that the verdicts rest on.
  for (const host of foreseen) work.draft.join(host);
  return skewed ? [...new Map([...work.newNodes].map((node) => [node.offer, node])).values()].map(foresee) : [];
}
