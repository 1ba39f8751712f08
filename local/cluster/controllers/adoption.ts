import { isDeepStrictEqual } from 'node:util';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import { matches } from '../budgets.ts';
import { controllerOf, isActive, objectKey, ownedBy, type Pod, type ReplicaSet, refTo } from '../objects.ts';
import { workQueue } from '../timers.ts';
import type { Context } from './context.ts';

/** When a pod's labels change, a ReplicaSet lets go of it if it no longer matches, and adopts it if it does again. */
export function runAdoption({ server, timers }: Context): void {
  const { store } = server;
  const { pods, replicaSets } = RESOURCES;
  const enqueue = workQueue(timers, (key) => {
    const pod = store.get<Pod>(pods, key);
    if (!pod || !isActive(pod)) return;
    const owner = controllerOf(pod);
    const sets = store
      .all<ReplicaSet>(replicaSets)
      .filter(({ metadata, spec }) => metadata.namespace === pod.metadata.namespace && matches(spec.selector, pod));
    const own = (ownerReferences: unknown): unknown =>
      server.patch(refTo(pods, pod), { metadata: { ownerReferences } });
    if (!owner && sets[0]) own(ownedBy(replicaSets, sets[0]));
    else if (owner?.kind === replicaSets.kind && !sets.some(({ metadata }) => metadata.name === owner.name)) own(null);
  });
  store.subscribe<Pod>(pods, (pod, previous) => {
    if (pod && previous && !isDeepStrictEqual(pod.metadata.labels, previous.metadata.labels)) enqueue(objectKey(pod));
  });
}
