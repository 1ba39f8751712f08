import { pendingGroups } from '../../shared/ledger/pending.ts';
import { type ClusterView, podsOn } from '../../shared/model/cluster-view.ts';
import { EBS_DRIVER, GATE_TAINT } from '../../shared/model/names.ts';
import type { Node } from '../../shared/model/nodes.ts';
import type { Pod, Reservation } from '../../shared/model/pods.ts';
import type { Taint } from '../../shared/model/taints.ts';
import { byIdentity } from '../../shared/planner/collections.ts';
import { daemonSetsFor } from '../../shared/planner/live-check.ts';
import { mountOf } from '../../shared/planner/rules/volumes.ts';
import { CORDON_TAINT_KEY } from './node-patches.ts';

const KUBELET_RESOURCES = new Set(['cpu', 'memory', 'ephemeral-storage']);

/** Keys of the taints that keep pods off the node and are not its pool's, whether the pool declares them or not. */
export function startupTaints(node: Node, permanent: readonly Taint[]): string[] {
  return node.taints
    .filter(({ key, effect }) => effect !== 'PreferNoSchedule' && key !== CORDON_TAINT_KEY && key !== GATE_TAINT.key)
    .filter(({ key, effect }) => !permanent.some((taint) => taint.key === key && taint.effect === effect))
    .map(({ key }) => key);
}

const unboundDaemons = byIdentity(
  (unbound: ClusterView['unbound']) =>
    new Set(unbound.valueSeq().flatMap(({ daemonNode, owner }) => (daemonNode ? [`${daemonNode}|${owner}`] : []))),
);

export interface AwaitedDaemons {
  /** Their controller has made no pod for the node. Those that are marked as blocked are left out. */
  readonly absent: readonly string[];
  /** Their pod for the node exists, but is not bound. */
  readonly unbound: readonly string[];
}

export function awaitedDaemons(view: ClusterView, name: string, node: Node, taints: readonly Taint[]): AwaitedDaemons {
  const bound = new Set(Array.from(podsOn(view, name).values(), ({ owner }) => owner));
  const awaited = daemonSetsFor(view, node.labels, taints).filter((key) => !bound.has(key));
  const hasPod = (key: string): boolean => unboundDaemons(view.unbound).has(`${name}|${key}`);
  return {
    absent: awaited.filter((key) => !hasPod(key) && view.daemonSet.get(key)?.blocked === undefined),
    unbound: awaited.filter(hasPod),
  };
}

const registeredDrivers = byIdentity(
  (csiNodes: ClusterView['csiNode']) => new Set(csiNodes.valueSeq().flatMap(({ limits }) => Object.keys(limits))),
);

/** A StorageClass's provisioner need not be a CSI driver, and then no node ever registers it. */
function csiDriversOf(view: ClusterView, pod: Pod): string[] {
  return (pod.claims ?? []).flatMap((claim) => {
    const mount = mountOf(view, pod, claim);
    if (!('driver' in mount) || mount.driver === undefined) return [];
    const isCsi = mount.bound || mount.driver === EBS_DRIVER || registeredDrivers(view.csiNode).has(mount.driver);
    return isCsi ? [mount.driver] : [];
  });
}

/** A replacement's pods are still running elsewhere, but a group's name says what they need. */
function standIn(group: string): Pod {
  const [workload = '', shape = '', claims] = group.split('|');
  return { uid: '', workload, shape, claims: claims ? claims.split(',') : [] };
}

/** The extended resources and CSI drivers that the reserved pods need, and that the node has not registered. */
export function missingDevices(
  view: ClusterView,
  name: string,
  node: Node,
  reservations: readonly Reservation[],
): string[] {
  const drivers = view.csiNode.get(name)?.limits ?? {};
  const missing = reservations.flatMap(({ group }) => {
    const pod = pendingGroups(view).get(group)?.example.pod ?? standIn(group);
    const resources = Object.entries(view.shape.get(pod.shape)?.requests ?? {})
      .filter(([resource, amount]) => amount > 0 && !KUBELET_RESOURCES.has(resource) && !node.allocatable[resource])
      .map(([resource]) => `resource ${resource}`);
    const absent = csiDriversOf(view, pod).filter((driver) => !Object.hasOwn(drivers, driver));
    return [...resources, ...absent.map((driver) => `CSI driver ${driver}`)];
  });
  return [...new Set(missing)];
}
