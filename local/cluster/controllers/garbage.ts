import type { ObjectRef, Resource } from '../../../agent/kube/api.ts';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import { Grouped } from '../grouped.ts';
import { refTo, type Stored } from '../objects.ts';
import { workQueue } from '../timers.ts';
import type { Context } from './context.ts';

/**
 * Deletes what a deleted object owned, or a deleted namespace held. An owner that was never there takes nothing
 * with it, since a dump is often partial.
 */
export function runGarbageCollector({ server, timers }: Context): void {
  const dependents = new Grouped<ObjectRef>();
  const collect = workQueue(timers, (uid) => {
    for (const ref of dependents.of(uid)) server.delete(ref);
  });
  const ownersOf = ({ metadata: { ownerReferences = [], namespace } }: Stored): string[] => [
    ...ownerReferences.map(({ uid }) => uid),
    ...(namespace ? [`namespace/${namespace}`] : []),
  ];
  const index = (resource: Resource, object: Stored | undefined, previous: Stored | undefined): void => {
    if (previous) for (const owner of ownersOf(previous)) dependents.delete(owner, previous.metadata.uid);
    if (object)
      for (const owner of ownersOf(object)) dependents.set(owner, object.metadata.uid, refTo(resource, object));
  };
  for (const resource of server.resources) {
    server.store.subscribe(resource, (object, previous) => {
      if (object && previous && object.metadata.ownerReferences === previous.metadata.ownerReferences) return;
      index(resource, object, previous);
      if (object || !previous) return;
      collect(resource === RESOURCES.namespaces ? `namespace/${previous.metadata.name}` : previous.metadata.uid);
    });
  }
}
