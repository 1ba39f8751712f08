import type { Map as FrozenMap } from 'immutable';
import { type ClusterView, type Pods, podsOn } from '../../model/cluster-view.ts';
import { append, byIdentity, whileUnchanged } from '../../model/collections.ts';
import { type Labels, labelValue } from '../../model/labels.ts';
import { GATE_TAINT } from '../../model/names.ts';
import type { CsiNode, Node } from '../../model/nodes.ts';
import { addResources } from '../../model/resources.ts';
import type { Taint } from '../../model/taints.ts';
import { CORDON_TAINT } from '../rules/taints.ts';
import { allDaemons, belongsOn, daemonRequests } from './daemons.ts';
import type { Daemon, Host, Residents } from './node.ts';

interface Occupancy {
  readonly used: Record<string, number>;
  readonly owners: ReadonlySet<string | undefined>;
  readonly residents: Host['residents'];
}

function occupancyOf(view: ClusterView, pods: Pods): Occupancy {
  const used: Record<string, number> = { pods: pods.size };
  const owners = new Set<string | undefined>();
  const residents = new Map<string, { -readonly [Key in keyof Residents]: Residents[Key] }[]>();
  pods.forEach((pod) => {
    const shape = view.shape.get(pod.shape);
    if (!shape) return;
    for (const name in shape.requests) used[name] = (used[name] ?? 0) + (shape.requests[name] ?? 0);
    owners.add(pod.owner);
    const alike = isPlain(pod) ? residents.get(pod.shape)?.find((others) => isPlain(others.pod)) : undefined;
    if (alike) alike.count++;
    else append(residents, pod.shape, { pod, shape, count: 1 });
  });
  return { used, owners, residents };
}

function isPlain(pod: Residents['pod']): boolean {
  return !pod.ownLabels && !pod.claims && !pod.deleting;
}

/** The gate's taint and cordon are left out, since they go before any workload arrives. */
function lastingTaints(node: Node): readonly Taint[] {
  if (node.gated) return node.taints.filter(({ key }) => key !== GATE_TAINT.key && key !== CORDON_TAINT.key);
  return node.cordoned ? [...node.taints, CORDON_TAINT] : node.taints;
}

/** Room is not kept for a DaemonSet pod that could not run on the node even if it were empty. */
function couldRun({ template: { requests } }: Daemon, node: Node): boolean {
  return Object.keys(requests).every((name) => (requests[name] ?? 0) <= (node.allocatable[name] ?? 0));
}

export function labelReader(labels: Labels): Host['label'] {
  return (key) => labelValue(labels, key);
}

/** `node` may differ from the view's, to say what a booting node will become. */
export function hostFrom(view: ClusterView, name: string, node: Node): Host {
  const { used, owners, residents } = occupancyOf(view, podsOn(view, name));
  const place = { name, taints: lastingTaints(node), label: labelReader(node.labels) };
  const daemons = allDaemons(view.daemonSet).filter(
    (daemon) => !owners.has(daemon.key) && !daemon.blocked && belongsOn(daemon, place) && couldRun(daemon, node),
  );
  const left = addResources(node.allocatable, used, -1);
  return {
    id: name,
    name,
    taints: place.taints,
    label: place.label,
    stage: node.ready && !node.gated && !node.deleting ? 'open' : 'closed',
    daemons,
    free: daemons.length > 0 ? addResources(left, daemonRequests(daemons), -1) : left,
    volumeLimits: view.csiNode.get(name)?.limits ?? {},
    residents,
    standIns: [],
  };
}

interface Built {
  readonly host: Host;
  readonly pods: Pods | undefined;
  readonly daemonSets: ClusterView['daemonSet'];
  readonly csiNode: CsiNode | undefined;
}

const built = new WeakMap<Node, Built>();
const cachedHosts = whileUnchanged<readonly Host[]>();

/** Copying a persistent map takes less time than looking up each of its keys. */
const plainCopy = byIdentity((table: FrozenMap<string, unknown>) => {
  const copy = new Map<string, unknown>();
  table.forEach((value, key) => void copy.set(key, value));
  return copy;
}) as <Value>(table: FrozenMap<string, Value>) => ReadonlyMap<string, Value>;

function current(view: ClusterView, name: string, node: Node, pods?: Pods, csiNode?: CsiNode): Host {
  const known = built.get(node);
  if (
    known?.host.id === name &&
    known.pods === pods &&
    known.daemonSets === view.daemonSet &&
    known.csiNode === csiNode
  ) {
    return known.host;
  }
  const host = hostFrom(view, name, node);
  built.set(node, { host, pods, daemonSets: view.daemonSet, csiNode });
  return host;
}

export function hostOf(view: ClusterView, name: string, node: Node): Host {
  return current(view, name, node, view.podsByNode.get(name), view.csiNode.get(name));
}

/** In no particular order. */
export function existingHosts(view: ClusterView): readonly Host[] {
  return cachedHosts(view.node, [view.podsByNode, view.daemonSet, view.csiNode], () => {
    const [pods, csiNodes] = [plainCopy(view.podsByNode), plainCopy(view.csiNode)];
    const hosts: Host[] = [];
    view.node.forEach((node, name) => void hosts.push(current(view, name, node, pods.get(name), csiNodes.get(name))));
    return hosts;
  });
}
