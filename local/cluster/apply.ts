import type { Resource } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { defaulted } from './admission.ts';
import type { ApiServer } from './api-server.ts';
import { replicaSetFor, TEMPLATE_HASH } from './controllers/deployments.ts';
import { controllerOf, type Deployment, type Draft, keyOf, type Node, type Pod, type Stored } from './objects.ts';

/** Definitions and namespaces come first, and pods last: they depend on all the rest. */
const RANK: Readonly<Record<string, number>> = {
  CustomResourceDefinition: -2,
  Namespace: -1,
  PersistentVolumeClaim: 1,
  Pod: 2,
};

function rankOf({ kind = '' }: Draft): number {
  return RANK[kind] ?? 0;
}

function resourceOf(server: ApiServer, { apiVersion = 'v1', kind = '', metadata }: Draft): Resource {
  const known = server.served({ apiVersion, kind });
  if (known) return known;
  const resource = { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: !!metadata?.namespace };
  server.serve(resource);
  return resource;
}

/** A dump may hold a Deployment and its pods, but not the ReplicaSet between them. */
function restoreReplicaSet(server: ApiServer, pod: Pod): void {
  const owner = controllerOf(pod);
  const { namespace, labels } = pod.metadata;
  if (owner?.kind !== 'ReplicaSet' || server.store.get(RESOURCES.replicaSets, keyOf(namespace, owner.name))) return;
  const name = owner.name.slice(0, owner.name.lastIndexOf('-'));
  const deployment = server.store.get<Deployment>(RESOURCES.deployments, keyOf(namespace, name));
  if (!deployment) return;
  const set = replicaSetFor(deployment, deployment.spec.replicas ?? 1, labels?.[TEMPLATE_HASH]);
  server.restore(RESOURCES.replicaSets, { ...set, metadata: { ...set.metadata, name: owner.name, uid: owner.uid } });
}

/** A Node written by hand often has no conditions, and is meant to work. */
function assumedReady(node: Node): Node {
  if (node.status?.conditions) return node;
  return { ...node, status: { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] } };
}

function add(server: ApiServer, resource: Resource, draft: Draft): void {
  if (resource.kind === 'Node') {
    server.restore(resource, assumedReady(draft as Node));
  } else if (resource.kind !== 'Pod' && (draft.metadata?.uid || draft.status)) {
    server.restore(resource, draft);
  } else if (resource.kind === 'Pod' && (draft.metadata?.uid || draft.status || (draft as Pod).spec.nodeName)) {
    restoreReplicaSet(server, draft as Pod);
    server.restore(resource, draft);
  } else {
    server.create(resource, draft);
  }
}

function replace(server: ApiServer, resource: Resource, current: Stored, draft: Draft): void {
  const { uid, resourceVersion, creationTimestamp, generation } = current.metadata;
  const { name, namespace } = current.metadata;
  const metadata = { ...draft.metadata, name, namespace, uid, resourceVersion, creationTimestamp, generation };
  // Admission, the scheduler and the volume controller have written to these specs, which users cannot change.
  const keepsSpec = resource.kind === 'Pod' || resource.kind === 'PersistentVolumeClaim';
  const wanted = {
    ...draft,
    metadata,
    status: draft.status ?? current.status,
    ...(keepsSpec && { spec: current.spec }),
  };
  server.update(resource, current, defaulted(resource, wanted));
}

/** Creates or updates objects of any kind, in any order, with the namespaces that they name. */
export function applyObjects(server: ApiServer, objects: readonly Draft[]): void {
  for (const draft of objects.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    const resource = resourceOf(server, draft);
    const namespace = resource.namespaced ? draft.metadata?.namespace || 'default' : undefined;
    if (namespace && !server.store.get(RESOURCES.namespaces, namespace)) {
      server.create(RESOURCES.namespaces, { metadata: { name: namespace } });
    }
    const current = server.store.get(resource, keyOf(namespace, draft.metadata?.name ?? ''));
    if (current) replace(server, resource, current, draft);
    else add(server, resource, { ...draft, metadata: { ...draft.metadata, namespace } });
  }
}
