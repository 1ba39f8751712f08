import { isDeepStrictEqual } from 'node:util';
import { KubeError, type ObjectRef, type Resource } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { defined } from '../../shared/kubernetes/metadata.ts';
import { admitted, defaulted } from './admission.ts';
import { checkEviction } from './budgets.ts';
import { mergePatch } from './merge-patch.ts';
import {
  CRON_JOBS,
  type Definition,
  type Draft,
  isFinished,
  keyOf,
  objectKey,
  type Pod,
  type Stored,
  timestamp,
  withCondition,
} from './objects.ts';
import { groupKind, Store } from './store.ts';

const DEFAULT_GRACE_SECONDS = 30;
const STALE = 'the object has been modified; please apply your changes to the latest version and try again';

function conflict({ resource, name }: ObjectRef, why: string): KubeError {
  return new KubeError(409, `Operation cannot be fulfilled on ${resource.plural} "${name}": ${why}`);
}

function withStatus(object: Stored, status: unknown): Stored {
  const { status: _replaced, ...rest } = object;
  return status === undefined ? rest : { ...rest, status };
}

/** A pod's labels and annotations can be written through its status too. */
function afterStatusPatch({ kind }: Resource, current: Stored, merged: Stored): Stored {
  const { labels, annotations } = merged.metadata;
  const metadata = { ...current.metadata, ...(kind === 'Pod' && defined({ labels, annotations })) };
  return withStatus({ ...current, metadata }, merged.status);
}

/** The API server's verbs, without the network: the simulated controllers call them directly. */
export class ApiServer {
  readonly store = new Store();
  readonly #kinds = new Map<string, Resource>();
  readonly #withoutStatus = new Set<string>();
  readonly #random: () => number;

  constructor(random: () => number) {
    this.#random = random;
    for (const resource of [...Object.values(RESOURCES), CRON_JOBS]) this.serve(resource);
    this.store.subscribe<Definition>(RESOURCES.customResourceDefinitions, (definition) => {
      if (definition) this.#define(definition);
    });
  }

  get resources(): Resource[] {
    return [...this.#kinds.values()];
  }

  serve(resource: Resource): void {
    this.#kinds.set(groupKind(resource), resource);
  }

  served(type: Pick<Resource, 'apiVersion' | 'kind'>): Resource | undefined {
    return this.#kinds.get(groupKind(type));
  }

  requireServed(resource: Resource): void {
    if (!this.served(resource)) throw new KubeError(404, 'the server could not find the requested resource');
  }

  get<Item extends Stored>({ resource, namespace, name }: ObjectRef): Item {
    const object = this.store.get<Item>(resource, keyOf(resource.namespaced ? namespace : undefined, name));
    if (!object) throw new KubeError(404, `${resource.plural} "${name}" not found`);
    return object;
  }

  create<Item extends Stored>(resource: Resource, draft: Draft, dryRun = false): Item {
    const { uid: _uid, creationTimestamp: _created, ...metadata } = draft.metadata ?? {};
    const named = this.#identified(resource, { ...draft, metadata });
    const keepsStatus = resource.kind === 'Node' || this.#withoutStatus.has(groupKind(resource));
    const object = defaulted(
      resource,
      admitted(this.store, resource, keepsStatus ? named : withStatus(named, undefined)),
    );
    if (this.store.get(resource, objectKey(object))) {
      throw new KubeError(409, `${resource.plural} "${object.metadata.name}" already exists`);
    }
    return (dryRun ? object : this.store.put(resource, object)) as Item;
  }

  /** Stores an object from a dump as it was: with its uid and status, and without admission. */
  restore(resource: Resource, draft: Draft): void {
    this.store.put(resource, defaulted(resource, this.#identified(resource, draft)));
  }

  patch<Item extends Stored>(ref: ObjectRef, patch: object, subresource?: 'status'): Item {
    const current = this.get(ref);
    const merged = mergePatch(current, patch) as Stored;
    const { resourceVersion, uid } = merged.metadata;
    if (resourceVersion && resourceVersion !== current.metadata.resourceVersion) throw conflict(ref, STALE);
    if (uid !== current.metadata.uid) throw new KubeError(422, 'metadata.uid: field is immutable');
    if (subresource) return this.update(ref.resource, current, afterStatusPatch(ref.resource, current, merged)) as Item;
    const status = this.#withoutStatus.has(groupKind(ref.resource)) ? merged.status : current.status;
    return this.update(ref.resource, current, withStatus(merged, status)) as Item;
  }

  /** Replaces `current`. A write that changes nothing makes no new version. */
  update(resource: Resource, current: Stored, wanted: Stored): Stored {
    if (isDeepStrictEqual(current, wanted)) return current;
    const { generation = 1, deletionTimestamp, deletionGracePeriodSeconds, finalizers } = wanted.metadata;
    if (
      deletionTimestamp &&
      !deletionGracePeriodSeconds &&
      !finalizers?.length &&
      current.metadata.finalizers?.length
    ) {
      this.store.remove(resource, wanted);
      return wanted;
    }
    if (isDeepStrictEqual(current.spec, wanted.spec)) return this.store.put(resource, wanted);
    return this.store.put(resource, { ...wanted, metadata: { ...wanted.metadata, generation: generation + 1 } });
  }

  delete(ref: ObjectRef, options: { gracePeriodSeconds?: number; uid?: string } = {}): void {
    const object = this.get(ref);
    const { uid, finalizers, deletionGracePeriodSeconds } = object.metadata;
    if (options.uid !== undefined && options.uid !== uid) throw conflict(ref, 'the UID in the precondition differs');
    const seconds = ref.resource.kind === 'Pod' ? graceOf(object as Pod, options.gracePeriodSeconds) : 0;
    if (seconds === 0 && !finalizers?.length) {
      this.store.remove(ref.resource, object);
    } else if (seconds < (deletionGracePeriodSeconds ?? Number.POSITIVE_INFINITY)) {
      const deletion = {
        deletionTimestamp: timestamp(Date.now() + seconds * 1000),
        deletionGracePeriodSeconds: seconds,
      };
      this.store.put(ref.resource, { ...object, metadata: { ...object.metadata, ...deletion } });
    }
  }

  evict({ namespace, name, uid }: { namespace: string; name: string; uid: string }): void {
    const ref = { resource: RESOURCES.pods, namespace, name };
    checkEviction(this.store, this.get<Pod>(ref));
    this.delete(ref, { uid });
  }

  bind({ namespace, name, uid }: { namespace?: string; name: string; uid: string }, nodeName: string): void {
    const ref = { resource: RESOURCES.pods, namespace, name };
    const pod = this.get<Pod>(ref);
    if (pod.metadata.uid !== uid) throw conflict(ref, 'the UID in the precondition differs');
    if (pod.metadata.deletionTimestamp)
      throw conflict(ref, `pod ${name} is being deleted, cannot be assigned to a host`);
    if (pod.spec.nodeName) throw conflict(ref, `pod ${name} is already assigned to node "${pod.spec.nodeName}"`);
    if (pod.spec.schedulingGates?.length) throw conflict(ref, `pod ${name} has non-empty .spec.schedulingGates`);
    const scheduled = { type: 'PodScheduled', status: 'True', lastTransitionTime: timestamp() };
    const { nominatedNodeName: _cleared, ...status } = pod.status ?? {};
    this.store.put(RESOURCES.pods, {
      ...pod,
      spec: { ...pod.spec, nodeName },
      status: { ...status, conditions: withCondition(status.conditions, scheduled) },
    });
  }

  #identified(resource: Resource, draft: Draft): Stored {
    this.requireServed(resource);
    const { namespace = 'default', ...metadata } = draft.metadata ?? {};
    const name = metadata.name ?? (metadata.generateName && metadata.generateName + this.#hex(5));
    if (!name) throw new KubeError(422, `${resource.kind} is invalid: metadata.name: name or generateName is required`);
    if (resource.namespaced) this.get({ resource: RESOURCES.namespaces, name: namespace });
    return {
      apiVersion: resource.apiVersion,
      kind: resource.kind,
      ...draft,
      metadata: {
        creationTimestamp: timestamp(),
        generation: 1,
        ...metadata,
        ...(resource.namespaced && { namespace }),
        name,
        uid: metadata.uid ?? [8, 4, 4, 4, 12].map((digits) => this.#hex(digits)).join('-'),
        resourceVersion: '',
      },
    };
  }

  #hex(digits: number): string {
    return Array.from({ length: digits }, () => Math.floor(this.#random() * 16).toString(16)).join('');
  }

  #define({ spec: { group, names, scope, versions } }: Definition): void {
    const [version] = versions;
    const { kind, plural } = names;
    const resource = { apiVersion: `${group}/${version?.name}`, kind, plural, namespaced: scope === 'Namespaced' };
    this.serve(resource);
    if (!version?.subresources?.status) this.#withoutStatus.add(groupKind(resource));
  }
}

/** Only a pod that a kubelet may be running needs time to stop. */
function graceOf(pod: Pod, asked: number | undefined): number {
  if (!pod.spec.nodeName || isFinished(pod)) return 0;
  return asked ?? pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
}
