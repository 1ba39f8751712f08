import { byIdentity } from '../model/collections.ts';
import { contentHash } from '../model/hash.ts';
import type { ClassStatus } from '../model/node-classes.ts';
import { MINUTE_MS } from '../model/time.ts';
import type { LedgerEvent } from './events.ts';
import { inOrder, type Ledger } from './state.ts';

/** Planning waits this long for a class to be looked up, and then goes on without it. */
const LOOKUP_PATIENCE_MS = MINUTE_MS;
const NOT_LOOKED_UP: ClassStatus = { subnets: [], problem: 'its subnets and images could not be looked up in AWS' };

export function trackClasses({ view, classes }: Ledger): LedgerEvent[] {
  const changed = inOrder(view.nodeClass).flatMap(([name, nodeClass]): LedgerEvent[] => {
    const specHash = contentHash(nodeClass);
    return classes.get(name)?.specHash === specHash ? [] : [{ type: 'ClassChanged', name, specHash }];
  });
  const removed = inOrder(classes).filter(([name]) => !view.nodeClass.has(name));
  return [...changed, ...removed.map(([name]): LedgerEvent => ({ type: 'ClassRemoved', name }))];
}

export function awaitsLookup({ classes }: Ledger, nowMs: number): boolean {
  return classes.some(({ resolved, changedAtMs }) => !resolved && nowMs - changedAtMs < LOOKUP_PATIENCE_MS);
}

const statusesOf = byIdentity(
  (classes: Ledger['classes']) => new Map(classes.map(({ resolved }) => resolved?.status ?? NOT_LOOKED_UP)),
);

/** The same map while the classes are the same, since the planner caches by its identity. */
export function classStatusOf({ classes }: Ledger): ReadonlyMap<string, ClassStatus> {
  return statusesOf(classes);
}
