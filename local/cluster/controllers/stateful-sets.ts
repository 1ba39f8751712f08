import { RESOURCES } from '../../../agent/kube/resources.ts';
import { POD_INDEX_LABEL, POD_NAME_LABEL } from '../../../shared/kubernetes/pod-shape.ts';
import type { ApiServer } from '../api-server.ts';
import { mergePatch } from '../merge-patch.ts';
import { isActive, isFinished, isReady, type Pod, type PodTemplate, type StatefulSet } from '../objects.ts';
import { type Context, control, deletePod, POD_CREATION_PACE, podFrom, setStatus, tryCreate } from './context.ts';

function createMember(server: ApiServer, set: StatefulSet, ordinal: number): void {
  const { namespace } = set.metadata;
  const name = `${set.metadata.name}-${ordinal}`;
  const claimed = (set.spec.volumeClaimTemplates ?? []).map(({ metadata, spec }) => {
    const claimName = `${metadata?.name}-${name}`;
    // A claim outlives its pod, so it may be there already.
    tryCreate(server, RESOURCES.persistentVolumeClaims, {
      metadata: { ...metadata, name: claimName, namespace },
      spec,
    });
    return { name: metadata?.name, persistentVolumeClaim: { claimName } };
  });
  const others = (set.spec.template.spec?.volumes ?? []).filter((own) => !claimed.some((c) => c.name === own.name));
  const template = mergePatch(set.spec.template, {
    metadata: { labels: { [POD_NAME_LABEL]: name, [POD_INDEX_LABEL]: `${ordinal}` } },
    spec: { volumes: [...claimed, ...others] },
  }) as PodTemplate;
  tryCreate(server, RESOURCES.pods, podFrom(template, RESOURCES.statefulSets, set, name));
}

function sync(server: ApiServer, set: StatefulSet, pods: Pod[]): void {
  const { replicas = 1, ordinals, podManagementPolicy } = set.spec;
  const first = ordinals?.start ?? 0;
  const byOrdinal = new Map(pods.map((pod) => [Number(pod.metadata.name.split('-').at(-1)), pod]));
  for (const [ordinal, pod] of byOrdinal) {
    if (isFinished(pod) || ordinal < first || ordinal >= first + replicas) deletePod(server, pod);
  }
  for (let ordinal = first; ordinal < first + replicas; ordinal++) {
    const pod = byOrdinal.get(ordinal);
    if (!pod) createMember(server, set, ordinal);
    if (!pod || (podManagementPolicy !== 'Parallel' && !(isActive(pod) && isReady(pod)))) break;
  }
  setStatus(server, RESOURCES.statefulSets, set, { replicas: pods.length, readyReplicas: pods.filter(isReady).length });
}

export function runStatefulSets(context: Context): void {
  control<StatefulSet, Pod>(context, {
    owners: RESOURCES.statefulSets,
    children: RESOURCES.pods,
    pace: POD_CREATION_PACE,
    sync: (set, pods) => sync(context.server, set, pods),
  });
}
