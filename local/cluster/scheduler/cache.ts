import { type Labels, type Selector, selects } from '../../../shared/model/labels.ts';
import type { PodShape, PodTerm } from '../../../shared/model/pods.ts';
import { parseQuantity } from '../../../shared/model/quantity.ts';
import { addResources, type Resources } from '../../../shared/model/resources.ts';
import type { Node, Pod } from '../objects.ts';

export interface PodInfo {
  readonly key: string;
  readonly pod: Pod;
  readonly shape: PodShape;
  readonly labels: Labels;
  readonly claims: readonly string[];
}

export interface NodeInfo {
  readonly node: Node;
  readonly name: string;
  readonly allocatable: Resources;
  readonly load: Load;
}

/** The pods on a node name. It is kept apart from the node, which may come later or go sooner. */
interface Load {
  readonly pods: Map<string, PodInfo>;
  requested: Resources;
}

type CountByNode = Map<string, number>;

/** Placed pods that no selector can tell apart. */
export interface Peers {
  readonly namespace: string;
  readonly labels: Labels;
  readonly deleting: boolean;
  readonly byNode: CountByNode;
}

export function amountsOf(quantities: Record<string, string> | undefined): Resources {
  return Object.fromEntries(Object.entries(quantities ?? {}).map(([name, text]) => [name, parseQuantity(name, text)]));
}

function count(counts: CountByNode, nodeName: string, step: number): void {
  const next = (counts.get(nodeName) ?? 0) + step;
  if (next === 0) counts.delete(nodeName);
  else counts.set(nodeName, next);
}

function entry<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/** Nodes and the pods that are bound to them or assumed on them, indexed for the filters. */
export class SchedulerCache {
  readonly nodes = new Map<string, NodeInfo>();
  readonly antiAffinities = new Map<string, { term: PodTerm; byNode: CountByNode }>();
  readonly #loads = new Map<string, Load>();
  readonly #placed = new Map<string, { info: PodInfo; nodeName: string }>();
  readonly #peersByIdentity = new Map<string, Peers>();
  readonly #peers: Peers[] = [];
  readonly #selected = new Map<string, { through: number; peers: Peers[] }>();

  setNode(node: Node): void {
    const { name } = node.metadata;
    const allocatable = amountsOf(node.status?.allocatable ?? node.status?.capacity);
    this.nodes.set(name, { node, name, allocatable, load: this.#load(name) });
  }

  place(info: PodInfo, nodeName: string): void {
    this.unplace(info.key);
    this.#placed.set(info.key, { info, nodeName });
    this.#load(nodeName).pods.set(info.key, info);
    this.#tally(info, nodeName, 1);
  }

  /** Returns whether the pod held any room. */
  unplace(key: string): boolean {
    const placed = this.#placed.get(key);
    if (!placed) return false;
    this.#placed.delete(key);
    this.#load(placed.nodeName).pods.delete(key);
    this.#tally(placed.info, placed.nodeName, -1);
    return true;
  }

  /** Each selector is tried once on each set of labels, however often it is asked about. */
  selectedBy(selector: Selector): readonly Peers[] {
    const found = entry(this.#selected, JSON.stringify(selector), () => ({ through: 0, peers: [] }));
    for (const peers of this.#peers.slice(found.through)) if (selects(selector, peers.labels)) found.peers.push(peers);
    found.through = this.#peers.length;
    return found.peers;
  }

  #load(nodeName: string): Load {
    return entry(this.#loads, nodeName, () => ({ pods: new Map(), requested: {} }));
  }

  #tally({ pod, shape, labels }: PodInfo, nodeName: string, step: number): void {
    const load = this.#load(nodeName);
    load.requested = addResources(load.requested, shape.requests, step);
    const identity = { namespace: shape.namespace, labels, deleting: !!pod.metadata.deletionTimestamp };
    const peers = entry(this.#peersByIdentity, JSON.stringify(identity), () => {
      const added = { ...identity, byNode: new Map() };
      this.#peers.push(added);
      return added;
    });
    count(peers.byNode, nodeName, step);
    for (const term of shape.antiAffinity) {
      const { byNode } = entry(this.antiAffinities, JSON.stringify(term), () => ({ term, byNode: new Map() }));
      count(byNode, nodeName, step);
    }
  }
}
