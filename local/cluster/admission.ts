import { KubeError, type Resource } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { type Admission, admitPodSpec, missingClasses } from '../../shared/kubernetes/admission.ts';
import { InputError } from '../../shared/kubernetes/input-error.ts';
import type { PodSpec } from '../../shared/kubernetes/pod-spec.ts';
import { mergePatch } from './merge-patch.ts';
import { type Claim, type Node, type Pod, type StorageClass, type Stored, timestamp } from './objects.ts';
import type { Store } from './store.ts';

export const NOT_READY_TAINT = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' } as const;

export function admissionOf(store: Store): Admission {
  return {
    limitRanges: store.all(RESOURCES.limitRanges),
    runtimeClasses: store.all(RESOURCES.runtimeClasses),
    priorityClasses: store.all(RESOURCES.priorityClasses),
  };
}

/** The newest of the classes that are marked as the default. */
export function defaultStorageClass(store: Store): string | undefined {
  return store
    .all<StorageClass>(RESOURCES.storageClasses)
    .findLast(({ metadata }) => metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true')
    ?.metadata.name;
}

function admitPod(store: Store, pod: Pod): Pod {
  try {
    const admission = admissionOf(store);
    const spec = admitPodSpec(pod.spec, pod.metadata.namespace ?? '', admission);
    const [missing] = missingClasses(pod.spec as PodSpec, admission);
    if (missing) throw new InputError({ message: `${missing} "${spec[missing]}" not found` });
    const gated = { type: 'PodScheduled', status: 'False', reason: 'SchedulingGated', lastTransitionTime: timestamp() };
    return { ...pod, spec, status: { phase: 'Pending', ...(spec.schedulingGates?.length && { conditions: [gated] }) } };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new KubeError(403, `pods "${pod.metadata.name}" is forbidden: ${error.message}`);
  }
}

function admitNode(node: Node): Node {
  const taints = (node.spec?.taints ?? []).filter(({ key }) => key !== NOT_READY_TAINT.key);
  return { ...node, spec: { ...node.spec, taints: [...taints, NOT_READY_TAINT] } };
}

/** Fills in what is absent. */
function withDefaults(object: Stored, defaults: object): Stored {
  return mergePatch(defaults, object) as Stored;
}

/** The API server's defaults, which also apply to an object that is restored from a dump. */
export function defaulted(resource: Resource, object: Stored): Stored {
  switch (resource.kind) {
    case 'Namespace':
      return withDefaults(object, { metadata: { labels: { 'kubernetes.io/metadata.name': object.metadata.name } } });
    case 'Pod':
      return withDefaults(object, { spec: { schedulerName: 'default-scheduler' }, status: { phase: 'Pending' } });
    case 'Node':
      return withDefaults(object, { spec: {}, status: {} });
    case 'PersistentVolumeClaim':
      return withDefaults(object, { spec: {}, status: { phase: 'Pending' } });
    case 'Deployment':
    case 'ReplicaSet':
    case 'StatefulSet':
      return withDefaults(object, { spec: { replicas: 1 }, status: {} });
    case 'Job':
      return withDefaults(object, { spec: { parallelism: 1 }, status: {} });
    case 'CustomResourceDefinition':
      return withDefaults(object, { status: { conditions: [{ type: 'Established', status: 'True' }] } });
    default:
      return object;
  }
}

/** What the admission plugins make of a new object. Only a Node may bring its own status. */
export function admitted(store: Store, resource: Resource, object: Stored): Stored {
  if (resource.kind === 'Pod') return admitPod(store, object as Pod);
  if (resource.kind === 'Node') return admitNode(object as Node);
  if (resource.kind !== 'PersistentVolumeClaim') return object;
  const storageClassName = (object as Claim).spec?.storageClassName ?? defaultStorageClass(store);
  return withDefaults(object, { spec: { storageClassName } });
}
