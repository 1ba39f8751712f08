import type * as k8s from '@kubernetes/client-node';
import type { ObjectRef, Resource } from '../../agent/kube/api.ts';
import { GATE_TAINT } from '../../shared/model/names.ts';

/** The client library's models as they are on the wire, where timestamps are strings. */
export type Wire<Model> = Model extends Date
  ? string
  : Model extends object
    ? { [Field in keyof Model]: Wire<Model[Field]> }
    : Model;

export type Metadata = Wire<k8s.V1ObjectMeta>;
export type OwnerReference = k8s.V1OwnerReference;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type NodeTaint = Wire<k8s.V1Taint>;

/** An object as a client writes it. */
export interface Draft {
  apiVersion?: string;
  kind?: string;
  metadata?: Metadata;
  spec?: unknown;
  status?: unknown;
}

export interface Stored extends Draft {
  metadata: Metadata & { name: string; uid: string; resourceVersion: string };
}

type WithSpec<Model extends { spec?: unknown }> = Stored & Wire<Model> & { spec: Wire<NonNullable<Model['spec']>> };

export type Pod = WithSpec<k8s.V1Pod>;
export type Node = Stored & Wire<k8s.V1Node>;
export type Claim = WithSpec<k8s.V1PersistentVolumeClaim>;
export type Volume = WithSpec<k8s.V1PersistentVolume>;
export type StorageClass = Stored & Wire<k8s.V1StorageClass>;
export type CsiNode = WithSpec<k8s.V1CSINode>;
export type Deployment = WithSpec<k8s.V1Deployment>;
export type ReplicaSet = WithSpec<k8s.V1ReplicaSet>;
export type StatefulSet = WithSpec<k8s.V1StatefulSet>;
export type DaemonSet = WithSpec<k8s.V1DaemonSet>;
export type Job = WithSpec<k8s.V1Job>;
export type CronJob = WithSpec<k8s.V1CronJob>;
export type Budget = Stored & Wire<k8s.V1PodDisruptionBudget>;
export type Attachment = WithSpec<k8s.V1VolumeAttachment>;
export type Definition = WithSpec<k8s.V1CustomResourceDefinition>;

export const CRON_JOBS: Resource = { apiVersion: 'batch/v1', kind: 'CronJob', plural: 'cronjobs', namespaced: true };

export function keyOf(namespace: string | undefined, name: string): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function objectKey({ metadata }: Stored): string {
  return keyOf(metadata.namespace, metadata.name);
}

export function refTo(resource: Resource, { metadata }: Stored): ObjectRef {
  return { resource, namespace: metadata.namespace, name: metadata.name };
}

export function timestamp(ms = Date.now()): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function controllerOf({ metadata }: Draft): OwnerReference | undefined {
  return metadata?.ownerReferences?.find((owner) => owner.controller);
}

export function ownedBy({ apiVersion, kind }: Resource, { metadata: { name, uid } }: Stored): OwnerReference[] {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

export function isActive(pod: Pod): boolean {
  return !isFinished(pod) && !pod.metadata.deletionTimestamp;
}

export function isReady({ status }: Pod | Node): boolean {
  return status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True') ?? false;
}

/** Ready, and neither cordoned nor behind the gate. */
export function isOpen(node: Node): boolean {
  return isReady(node) && !node.spec?.unschedulable && !node.spec?.taints?.some(({ key }) => key === GATE_TAINT.key);
}

/** A merge patch replaces a list whole, so one condition is changed by writing them all. */
export function withCondition<Condition extends { type: string }>(
  conditions: readonly Condition[] | undefined,
  condition: Condition,
): Condition[] {
  return [...(conditions ?? []).filter(({ type }) => type !== condition.type), condition];
}

/** The keys of a pod's claims, generic ephemeral ones included. */
export function claimKeysOf({ metadata, spec }: Pod): string[] {
  return (spec.volumes ?? []).flatMap((volume) => {
    const name = volume.ephemeral ? `${metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return name === undefined ? [] : [keyOf(metadata.namespace, name)];
  });
}

/** The one node that the DaemonSet controller made this pod for. */
export function pinnedNode(pod: Pod): string | undefined {
  if (controllerOf(pod)?.kind !== 'DaemonSet') return undefined;
  const required = pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
}

/** The status that a kubelet reports once a pod's containers are up. */
export function runningStatus(): NonNullable<Pod['status']> {
  const now = timestamp();
  const types = ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'];
  return {
    phase: 'Running',
    startTime: now,
    conditions: types.map((type) => ({ type, status: 'True', lastTransitionTime: now })),
  };
}
