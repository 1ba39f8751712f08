import type { KubeApi } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { controllerOf, objectKey, type Pod } from '../cluster/objects.ts';

export interface Eviction {
  readonly pod: string;
  readonly nodeName: string | undefined;
  readonly atMs: number;
}

/** The agent's API, which notes each workload pod that it evicts or deletes. */
export function watchingEvictions(kube: KubeApi, evictions: Eviction[]): KubeApi {
  async function noting(ref: { namespace?: string; name: string }, remove: () => Promise<void>): Promise<void> {
    const pod = await kube.get<Pod>({ ...ref, resource: RESOURCES.pods });
    await remove();
    if (pod.metadata.deletionTimestamp || controllerOf(pod)?.kind === 'DaemonSet') return;
    evictions.push({ pod: objectKey(pod), nodeName: pod.spec.nodeName, atMs: Date.now() });
  }
  return {
    ...kube,
    evict: (pod) => noting(pod, () => kube.evict(pod)),
    delete: (ref, options) =>
      ref.resource.kind === 'Pod' ? noting(ref, () => kube.delete(ref, options)) : kube.delete(ref, options),
  };
}
