import { RESOURCES } from '../../../agent/kube/resources.ts';
import { NO_ADMISSION } from '../../../shared/kubernetes/admission.ts';
import { shapeOf } from '../../../shared/kubernetes/pod-shape.ts';
import { DEFAULT_SCHEDULER } from '../../../shared/model/names.ts';
import type { PodShape } from '../../../shared/model/pods.ts';
import type { ApiServer } from '../api-server.ts';
import type { Context } from '../controllers/context.ts';
import { Grouped } from '../grouped.ts';
import { matchesNodeAffinity, untoleratedTaint } from '../node-matching.ts';
import {
  claimKeysOf,
  isFinished,
  type Node,
  objectKey,
  type Pod,
  pinnedNode,
  refTo,
  timestamp,
  withCondition,
} from '../objects.ts';
import { workQueue } from '../timers.ts';
import { type NodeInfo, type PodInfo, SchedulerCache } from './cache.ts';
import { NO_NODES, nodeFinder } from './find-node.ts';
import { SchedulingQueue } from './queue.ts';
import { requestVolumes, selectNode, unboundClaims } from './volumes.ts';

export interface SchedulerOptions {
  readonly random: () => number;
  readonly refuse?: (pod: Pod) => string | undefined;
}

export function admittedShape(pod: Pod): PodShape {
  return shapeOf(pod, pod.metadata.namespace ?? '', NO_ADMISSION);
}

function scheduledCondition(pod: Pod): { message?: string; lastTransitionTime?: string } | undefined {
  return pod.status?.conditions?.find(({ type }) => type === 'PodScheduled');
}

function dependsOnPeers({ shape }: PodInfo): boolean {
  return shape.affinity.length > 0 || shape.spread.some(({ required }) => required);
}

/** Like kube-scheduler's queueing hints: a node that plainly keeps a pod out is no reason to try it again. */
function mayHelp(node: Node, info: PodInfo): boolean {
  if (scheduledCondition(info.pod)?.message === NO_NODES) return true;
  if ((pinnedNode(info.pod) ?? node.metadata.name) !== node.metadata.name) return false;
  return !untoleratedTaint(info.shape, node) && matchesNodeAffinity(info.shape, node);
}

class Scheduler {
  readonly #server: ApiServer;
  readonly #cache = new SchedulerCache();
  readonly #pods = new Map<string, PodInfo>();
  readonly #nominees = new Grouped<PodInfo>();
  /** Pods that hold room on a node while their volumes are made. */
  readonly #assumed = new Map<string, string>();
  readonly #queue: SchedulingQueue;
  readonly #findNode: ReturnType<typeof nodeFinder>;
  readonly #notice: (event: string) => void;

  constructor({ server, timers }: Context, { random, refuse }: SchedulerOptions) {
    this.#server = server;
    this.#queue = new SchedulingQueue(timers, (key) => this.#attempt(key));
    this.#findNode = nodeFinder({
      random,
      nominees: (name) => this.#nominees.of(name),
      refuse: ({ pod }) => refuse?.(pod),
    });
    this.#notice = workQueue(timers, (event) => this.#react(event));
    const { store } = server;
    store.subscribe<Pod>(RESOURCES.pods, (pod, previous) => this.#onPod(pod, previous));
    store.subscribe<Node>(RESOURCES.nodes, (node, previous) => this.#onNode(node, previous));
    const { persistentVolumeClaims, persistentVolumes, storageClasses, csiNodes } = RESOURCES;
    for (const resource of [persistentVolumeClaims, persistentVolumes, storageClasses, csiNodes]) {
      store.subscribe(resource, () => this.#notice('storage'));
    }
  }

  #onNode(node: Node | undefined, previous: Node | undefined): void {
    if (node) {
      this.#cache.setNode(node);
      this.#notice(`node/${node.metadata.name}`);
    } else if (previous) {
      this.#cache.nodes.delete(previous.metadata.name);
      this.#notice('storage');
      this.#notice('placed');
    }
  }

  #onPod(pod: Pod | undefined, previous: Pod | undefined): void {
    const key = objectKey((pod ?? previous) as Pod);
    const known = this.#pods.get(key);
    this.#nominees.delete(previous?.status?.nominatedNodeName ?? '', key);
    if (!pod || isFinished(pod)) {
      this.#pods.delete(key);
      this.#leaveQueue(key);
      if (this.#cache.unplace(key)) this.#notice('freed');
      return;
    }
    const changed = !known || (!pod.spec.nodeName && pod.spec !== previous?.spec);
    const shape = changed ? admittedShape(pod) : known.shape;
    const info = { key, pod, shape, labels: pod.metadata.labels ?? {}, claims: known?.claims ?? claimKeysOf(pod) };
    this.#pods.set(key, info);
    if (pod.spec.nodeName) {
      this.#leaveQueue(key);
      this.#cache.place(info, pod.spec.nodeName);
      if (!previous?.spec.nodeName) this.#notice('placed');
    } else {
      this.#onUnbound(info, changed);
    }
  }

  #onUnbound(info: PodInfo, changed: boolean): void {
    const { key, pod, shape } = info;
    if (shape.schedulerName !== DEFAULT_SCHEDULER || shape.schedulingGates.length > 0) return;
    const nominated = pod.status?.nominatedNodeName;
    if (nominated && !this.#assumed.has(key)) this.#nominees.set(nominated, key, info);
    if (!changed || this.#assumed.has(key)) return;
    this.#queue.remove(key);
    this.#queue.add(key, shape.priority);
  }

  #leaveQueue(key: string): void {
    this.#queue.remove(key);
    this.#assumed.delete(key);
  }

  #react(event: string): void {
    const wake = (helps: (info: PodInfo) => boolean): void =>
      this.#queue.wake((key) => helps(this.#pods.get(key) as PodInfo));
    if (event === 'freed') wake(() => true);
    if (event === 'placed') wake(dependsOnPeers);
    if (event === 'storage') {
      wake(({ claims }) => claims.length > 0);
      for (const [key, nodeName] of this.#assumed) this.#finishBinding(this.#pods.get(key) as PodInfo, nodeName);
    }
    const changed = event.startsWith('node/') && this.#cache.nodes.get(event.slice('node/'.length));
    if (changed) wake((info) => mayHelp(changed.node, info));
  }

  #attempt(key: string): void {
    const info = this.#pods.get(key) as PodInfo;
    const found = this.#findNode({ info, cache: this.#cache, store: this.#server.store });
    if (typeof found === 'string') this.#fail(info, found);
    else this.#assume(info, found);
  }

  #assume(info: PodInfo, { node, name }: NodeInfo): void {
    this.#nominees.delete(info.pod.status?.nominatedNodeName ?? '', info.key);
    this.#assumed.set(info.key, name);
    this.#cache.place(info, name);
    requestVolumes(this.#server, info, node);
    this.#finishBinding(info, name);
  }

  #finishBinding(info: PodInfo, nodeName: string): void {
    const unbound = unboundClaims(this.#server.store, info);
    if (this.#cache.nodes.has(nodeName)) {
      if (unbound.length === 0) this.#server.bind(info.pod.metadata, nodeName);
      return;
    }
    for (const claim of unbound) selectNode(this.#server, claim, null);
    this.#cache.unplace(info.key);
    this.#leaveQueue(info.key);
    this.#queue.add(info.key, info.shape.priority);
  }

  /** A nomination lasts only until the pod's next failure. */
  #fail({ key, pod }: PodInfo, message: string): void {
    this.#queue.park(key);
    const before = scheduledCondition(pod);
    const nominated = pod.status?.nominatedNodeName;
    if (before?.message === message && !nominated) return;
    const lastTransitionTime = before?.lastTransitionTime ?? timestamp();
    const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message, lastTransitionTime };
    const status = { conditions: withCondition(pod.status?.conditions, condition), nominatedNodeName: null };
    this.#server.patch(refTo(RESOURCES.pods, pod), { status }, 'status');
    if (nominated) this.#notice(`node/${nominated}`);
  }
}

/** Places pods as kube-scheduler's default profile does, one at a time and with no regard for any plan. */
export function runScheduler(context: Context, options: SchedulerOptions): void {
  new Scheduler(context, options);
}
