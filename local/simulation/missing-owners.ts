import type { KubeObject } from '../../agent/kube/api.ts';
import { append } from '../../shared/model/collections.ts';
import { controllerOf, keyOf, type Pod } from '../cluster/objects.ts';

function replicaSetOf(pod: Pod, replicas: number): KubeObject & { spec: object } {
  const { namespace, labels = {}, annotations } = pod.metadata;
  const { name, uid } = controllerOf(pod) ?? {};
  const { nodeName: _, ...spec } = pod.spec;
  return {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name, namespace, uid },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec } },
  };
}

/** A dump of pods often leaves out their ReplicaSets, without which an evicted pod would never come back. */
export function missingReplicaSets(objects: readonly KubeObject[]): KubeObject[] {
  const key = (kind = '', namespace = 'default', name = ''): string => `${kind}/${keyOf(namespace, name)}`;
  const present = new Set(objects.map(({ kind, metadata }) => key(kind, metadata?.namespace, metadata?.name)));
  const orphans = new Map<string, Pod[]>();
  for (const pod of objects.filter((object): object is Pod => object.kind === 'Pod')) {
    const { kind, name = '' } = controllerOf(pod) ?? {};
    const { namespace } = pod.metadata;
    const hasDeployment = present.has(key('Deployment', namespace, name.replace(/-[^-]*$/, '')));
    if (kind === 'ReplicaSet' && !hasDeployment && !present.has(key(kind, namespace, name))) {
      append(orphans, key(kind, namespace, name), pod);
    }
  }
  return [...orphans.values()].flatMap((pods) => pods.slice(0, 1).map((pod) => replicaSetOf(pod, pods.length)));
}
