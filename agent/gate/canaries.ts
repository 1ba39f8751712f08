import { PROVEN_ANNOTATION } from '../../shared/kubernetes/node.ts';
import { podsOn } from '../../shared/model/cluster-view.ts';
import { groupOf } from '../../shared/model/pods.ts';
import type { Observer } from '../facts/observer.ts';
import { type ChoreOptions, type NodeWorker, runChore } from '../node-chore.ts';
import { ANNOTATION, isGated } from './node-patches.ts';

/** The scheduler may have put some of the reserved pods elsewhere, so those that came speak for them. */
function isProven({ store, pods }: Observer, name: string, groups: readonly string[]): boolean {
  const arrived = podsOn(store.view, name).filter((pod) => !pod.deleting && groups.includes(groupOf(pod)));
  const allReady = arrived.every((_, key) => pods.states.isServing(key));
  return store.get('node', name)?.ready === true && allReady && (arrived.size > 0 || groups.length === 0);
}

/** Marks a canary as proven once it is open, and the pods that it was launched for run well on it. */
export function proveCanaries(options: ChoreOptions): NodeWorker {
  const annotations = { [PROVEN_ANNOTATION]: 'true', [ANNOTATION.canary]: null };
  return runChore(options, {
    isDue: (_name, own) => own?.canary !== undefined && !isGated(own),
    patchFor: ({ name, canary = [], resourceVersion }) =>
      isProven(options.observer, name, canary) ? { metadata: { resourceVersion, annotations } } : undefined,
  });
}
