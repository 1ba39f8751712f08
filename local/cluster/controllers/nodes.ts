import { RESOURCES } from '../../../agent/kube/resources.ts';
import { NOT_READY_TAINT } from '../admission.ts';
import { Grouped } from '../grouped.ts';
import { isFinished, isReady, type Node, objectKey, type Pod, refTo, runningStatus } from '../objects.ts';
import { workQueue } from '../timers.ts';
import type { Context } from './context.ts';

export const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' } as const;

/** The pod garbage collector waits this long for a missing node to come back. */
const ORPHAN_WAIT_MS = 40_000;

/** Keeps the not-ready and cordon taints in step with each node, and removes the pods of deleted nodes. */
export function runNodeLifecycle({ server, timers }: Context): void {
  const { store } = server;
  const residents = new Grouped<Pod>();
  const retaint = workQueue(timers, (name) => {
    const node = store.get<Node>(RESOURCES.nodes, name);
    if (!node) return;
    const wanted = [...(isReady(node) ? [] : [NOT_READY_TAINT]), ...(node.spec?.unschedulable ? [CORDON_TAINT] : [])];
    const taints = node.spec?.taints ?? [];
    const managed = taints.filter(({ key }) => key === NOT_READY_TAINT.key || key === CORDON_TAINT.key);
    if (managed.length === wanted.length && wanted.every(({ key }) => managed.some((t) => t.key === key))) return;
    const next = [...taints.filter((taint) => !managed.includes(taint)), ...wanted];
    server.patch(refTo(RESOURCES.nodes, node), { spec: { taints: next.length > 0 ? next : null } });
  });
  const removeOrphans = (name: string): void => {
    if (store.get(RESOURCES.nodes, name)) return;
    for (const pod of residents.of(name)) server.delete(refTo(RESOURCES.pods, pod), { gracePeriodSeconds: 0 });
  };
  store.subscribe<Node>(RESOURCES.nodes, (node, previous) => {
    if (node) retaint(node.metadata.name);
    else if (previous) timers.after(ORPHAN_WAIT_MS, () => removeOrphans(previous.metadata.name));
  });
  store.subscribe<Pod>(RESOURCES.pods, (pod, previous) => {
    if (pod?.spec.nodeName) residents.set(pod.spec.nodeName, objectKey(pod), pod);
    else if (previous?.spec.nodeName) residents.delete(previous.spec.nodeName, objectKey(previous));
  });
}

/** No machine stands behind a node that came from a dump, so its pods are started and stopped here. */
export function runDumpedNodes({ server, timers }: Context, dumped: ReadonlySet<string>): void {
  const work = (key: string): void => {
    const pod = server.store.get<Pod>(RESOURCES.pods, key);
    const node = server.store.get<Node>(RESOURCES.nodes, pod?.spec.nodeName ?? '');
    if (!pod || (node && !isReady(node))) return;
    const ref = refTo(RESOURCES.pods, pod);
    if (pod.metadata.deletionTimestamp) server.delete(ref, { gracePeriodSeconds: 0 });
    else if (!isFinished(pod) && !isReady(pod)) server.patch(ref, { status: runningStatus() }, 'status');
  };
  const enqueue = workQueue(timers, work, { everyMs: 1000, keys: Number.POSITIVE_INFINITY });
  server.store.subscribe<Pod>(RESOURCES.pods, (pod) => {
    if (pod?.spec.nodeName && dumped.has(pod.spec.nodeName)) enqueue(objectKey(pod));
  });
}
