import { KubeError, type Resource } from '../../../agent/kube/api.ts';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import type { ApiServer } from '../api-server.ts';
import { Grouped } from '../grouped.ts';
import {
  controllerOf,
  type Draft,
  keyOf,
  objectKey,
  ownedBy,
  type Pod,
  type PodTemplate,
  refTo,
  type Stored,
} from '../objects.ts';
import { type Pace, type Timers, workQueue } from '../timers.ts';

export interface Context {
  readonly server: ApiServer;
  readonly timers: Timers;
}

/** A real controller manager makes about 90 pods a second. */
export const POD_CREATION_PACE: Pace = { everyMs: 100, keys: 10 };

export interface Controller<Owner, Child> {
  readonly owners: Resource;
  readonly children: Resource;
  readonly pace?: Pace;
  /** Makes one step towards the owner's spec. A change to the owner or to a child brings the next. */
  sync(owner: Owner, children: Child[]): void;
}

/** Runs a controller, and returns a function that has an owner looked at again. */
export function control<Owner extends Stored, Child extends Stored>(
  { server: { store }, timers }: Context,
  { owners, children, pace, sync }: Controller<Owner, Child>,
): (key: string) => void {
  const owned = new Grouped<Child>();
  const look = (key: string): void => {
    const owner = store.get<Owner>(owners, key);
    if (owner && !owner.metadata.deletionTimestamp) sync(owner, owned.of(key));
  };
  const enqueue = workQueue(timers, look, pace);
  const ownerKey = (child: Child): string | undefined => {
    const owner = controllerOf(child);
    return owner?.kind === owners.kind ? keyOf(child.metadata.namespace, owner.name) : undefined;
  };
  store.subscribe(owners, (owner) => owner && enqueue(objectKey(owner)));
  store.subscribe<Child>(children, (child, previous) => {
    const [from, to] = [previous && ownerKey(previous), child && ownerKey(child)];
    if (previous && from && from !== to) owned.delete(from, previous.metadata.name);
    if (child && to) owned.set(to, child.metadata.name, child);
    for (const key of [from, to]) if (key) enqueue(key);
  });
  // A pod that admission refused may be welcome now.
  for (const resource of [RESOURCES.limitRanges, RESOURCES.priorityClasses, RESOURCES.runtimeClasses]) {
    store.subscribe(resource, () => store.all(owners).map(objectKey).forEach(enqueue));
  }
  return enqueue;
}

export function podFrom(template: PodTemplate | undefined, resource: Resource, owner: Stored, name?: string): Draft {
  const { labels, annotations } = template?.metadata ?? {};
  const { namespace } = owner.metadata;
  const generateName = `${owner.metadata.name}-`;
  return {
    metadata: { name, generateName, namespace, labels, annotations, ownerReferences: ownedBy(resource, owner) },
    spec: template?.spec,
  };
}

/** Returns why the API server refused the object, if it did. */
export function tryCreate(server: ApiServer, resource: Resource, draft: Draft): string | undefined {
  try {
    server.create(resource, draft);
    return undefined;
  } catch (error) {
    if (error instanceof KubeError) return error.message;
    throw error;
  }
}

export function deletePod(server: ApiServer, pod: Pod): void {
  server.delete(refTo(RESOURCES.pods, pod));
}

export function setStatus(server: ApiServer, resource: Resource, owner: Stored, status: object): void {
  const observedGeneration = owner.metadata.generation;
  server.patch(refTo(resource, owner), { status: { ...status, observedGeneration } }, 'status');
}
