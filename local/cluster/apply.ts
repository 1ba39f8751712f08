import type { Resource } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { missingClasses } from '../../shared/kubernetes/admission.ts';
import { TEMPLATE_HASH_LABEL } from '../../shared/kubernetes/pod.ts';
import type { PodSpec } from '../../shared/kubernetes/pod-spec.ts';
import { admissionOf, defaulted } from './admission.ts';
import type { ApiServer } from './api-server.ts';
import { tryCreate } from './controllers/context.ts';
import { replicaSetFor } from './controllers/deployments.ts';
import {
  controllerOf,
  type Deployment,
  type Draft,
  keyOf,
  type Node,
  type Pod,
  type PodTemplate,
  type Stored,
} from './objects.ts';

/** Definitions, namespaces and classes come first, and pods last: they depend on all the rest. */
const RANK: Readonly<Record<string, number>> = {
  CustomResourceDefinition: -2,
  Namespace: -1,
  PriorityClass: -1,
  RuntimeClass: -1,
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
  const set = replicaSetFor(deployment, deployment.spec.replicas ?? 1, labels?.[TEMPLATE_HASH_LABEL]);
  server.restore(RESOURCES.replicaSets, { ...set, metadata: { ...set.metadata, name: owner.name, uid: owner.uid } });
}

/** A Node written by hand often has no conditions, and is meant to work. */
function assumedReady(node: Node): Node {
  if (node.status?.conditions) return node;
  return { ...node, status: { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] } };
}

/** `plan` goes on without a class that the input lacks. An empty one lets the pods be made here too. */
function addMissingClasses(server: ApiServer, { kind, spec }: Draft): void {
  const owner = spec as { template?: PodTemplate; jobTemplate?: { spec?: { template?: PodTemplate } } } | undefined;
  const podSpec = kind === 'Pod' ? (spec as Pod['spec']) : (owner?.jobTemplate?.spec ?? owner)?.template?.spec;
  if (!podSpec) return;
  for (const field of missingClasses(podSpec as PodSpec, admissionOf(server.store))) {
    const resource = field === 'priorityClassName' ? RESOURCES.priorityClasses : RESOURCES.runtimeClasses;
    tryCreate(server, resource, { metadata: { name: podSpec[field] } });
  }
}

function add(server: ApiServer, resource: Resource, draft: Draft): void {
  if (resource.kind === 'Pod') restoreReplicaSet(server, draft as Pod);
  if (resource.kind === 'Node') server.restore(resource, assumedReady(draft as Node));
  else if (draft.metadata?.uid || Object.keys(draft.status ?? {}).length > 0) server.restore(resource, draft);
  else server.create(resource, draft);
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
    addMissingClasses(server, draft);
    const current = server.store.get(resource, keyOf(namespace, draft.metadata?.name ?? ''));
    if (current) replace(server, resource, current, draft);
    else add(server, resource, { ...draft, metadata: { ...draft.metadata, namespace } });
  }
}
