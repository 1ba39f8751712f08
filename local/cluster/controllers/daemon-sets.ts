import { RESOURCES } from '../../../agent/kube/resources.ts';
import { NO_ADMISSION } from '../../../shared/kubernetes/admission.ts';
import { daemonTolerations } from '../../../shared/kubernetes/daemon-set.ts';
import { shapeOf } from '../../../shared/kubernetes/pod-shape.ts';
import type { PodShape } from '../../../shared/model/pods.ts';
import type { ApiServer } from '../api-server.ts';
import { mergePatch } from '../merge-patch.ts';
import { matchesNodeAffinity, untoleratedTaint } from '../node-matching.ts';
import {
  type DaemonSet,
  isFinished,
  isReady,
  type Node,
  objectKey,
  type Pod,
  type PodTemplate,
  pinnedNode,
} from '../objects.ts';
import { type Context, control, deletePod, podFrom, setStatus, tryCreate } from './context.ts';

const RETRY_FAILED_POD_MS = 15_000;

function withDaemonTolerations(template: PodTemplate): PodTemplate {
  const tolerations = [
    ...(template.spec?.tolerations ?? []),
    ...daemonTolerations(template.spec?.hostNetwork ?? false),
  ];
  return mergePatch(template, { spec: { tolerations } }) as PodTemplate;
}

function pinnedTo(template: PodTemplate, nodeName: string): PodTemplate {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return mergePatch(template, { spec: { affinity: { nodeAffinity } } }) as PodTemplate;
}

/** The controller places by the template as written: admission comes later, and may refuse the pod. */
function placementOf({ spec }: PodTemplate): PodShape {
  const { nodeSelector, affinity, tolerations } = spec ?? {};
  const containers = [{ name: 'main' }];
  return shapeOf({ spec: { nodeSelector, affinity, tolerations, containers } }, 'default', NO_ADMISSION);
}

function sync({ server, timers }: Context, set: DaemonSet, pods: Pod[]): void {
  const template = withDaemonTolerations(set.spec.template);
  const placement = placementOf(template);
  const byNode = new Map(pods.map((pod) => [pod.spec.nodeName ?? pinnedNode(pod), pod]));
  let desiredNumberScheduled = 0;
  for (const node of server.store.all<Node>(RESOURCES.nodes)) {
    if (!matchesNodeAffinity(placement, node)) continue;
    const { name } = node.metadata;
    const pod = byNode.get(name);
    byNode.delete(name);
    if (pod && isFinished(pod)) timers.after(RETRY_FAILED_POD_MS, () => deleteIfThere(server, pod));
    if (untoleratedTaint(placement, node)) continue;
    desiredNumberScheduled++;
    if (!pod) tryCreate(server, RESOURCES.pods, podFrom(pinnedTo(template, name), RESOURCES.daemonSets, set));
  }
  for (const stray of byNode.values()) deletePod(server, stray);
  setStatus(server, RESOURCES.daemonSets, set, {
    desiredNumberScheduled,
    currentNumberScheduled: pods.length,
    numberReady: pods.filter(isReady).length,
  });
}

function deleteIfThere(server: ApiServer, pod: Pod): void {
  if (server.store.get(RESOURCES.pods, objectKey(pod))) deletePod(server, pod);
}

export function runDaemonSets(context: Context): void {
  const { store } = context.server;
  const enqueue = control<DaemonSet, Pod>(context, {
    owners: RESOURCES.daemonSets,
    children: RESOURCES.pods,
    pace: { everyMs: 100, keys: Number.POSITIVE_INFINITY },
    sync: (set, pods) => sync(context, set, pods),
  });
  store.subscribe<Node>(RESOURCES.nodes, (node, previous) => {
    if (node?.spec === previous?.spec && node?.metadata.labels === previous?.metadata.labels) return;
    store.all(RESOURCES.daemonSets).map(objectKey).forEach(enqueue);
  });
}
