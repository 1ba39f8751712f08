import { OWN_LABELS } from '../../kubernetes/pod-shape.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { append, byIdentity, getOrCreate } from '../../model/collections.ts';
import { type Labels, labelValue, type Selector, selects } from '../../model/labels.ts';
import type { Pod, PodShape, PodTerm } from '../../model/pods.ts';

import { allDaemons } from './daemons.ts';
import type { Daemon } from './node.ts';

/** Which pods a rule is about. */
export type PodQuery = Omit<PodTerm, 'topologyKey'>;

export const queryId = byIdentity(({ selector, namespaces, namespaceSelector }: PodQuery): string =>
  JSON.stringify([selector, namespaces, namespaceSelector]),
);

function coversNamespace(view: ClusterView, query: PodQuery, namespace: string): boolean {
  if (query.namespaces.includes(namespace)) return true;
  if (query.namespaceSelector === null) return false;
  const labels = { 'kubernetes.io/metadata.name': namespace, ...view.namespace.get(namespace)?.labels };
  return selects(query.namespaceSelector, labels);
}

export function matchesPod(view: ClusterView, query: PodQuery, shape: PodShape, pod?: Pod): boolean {
  const labels: Labels = pod?.ownLabels ? { ...shape.labels, ...pod.ownLabels } : shape.labels;
  return selects(query.selector, labels) && coversNamespace(view, query, shape.namespace);
}

function sharedPart(selector: Selector): Selector {
  return selector?.filter(({ key }) => !OWN_LABELS.has(key)) ?? null;
}

type Shapes = ClusterView['shape'];
const shapeIndexes = byIdentity((_: Shapes) => new Map<string, Map<string, string[]>>());

function shapesByValue(shapes: Shapes, key: string): ReadonlyMap<string, readonly string[]> {
  return getOrCreate(shapeIndexes(shapes), key, () => {
    const index = new Map<string, string[]>();
    shapes.forEach((shape, id) => {
      const value = labelValue(shape.labels, key);
      if (value !== undefined) append(index, value, id);
    });
    return index;
  });
}

/** Ids of the shapes whose pods can match. Labels of single replicas are left for `matchesPod` to check. */
export function shapesMatching(view: ClusterView, query: PodQuery): string[] {
  const selector = sharedPart(query.selector);
  if (selector === null) return [];
  let candidates: readonly string[] | undefined;
  for (const { key, operator, values } of selector) {
    if (operator !== 'In') continue;
    const index = shapesByValue(view.shape, key);
    const lists = [...new Set(values)].map((value) => index.get(value) ?? []);
    const ids = lists.length === 1 ? (lists[0] ?? []) : lists.flat();
    if (!candidates || ids.length < candidates.length) candidates = ids;
  }
  return (candidates ?? [...view.shape.keys()]).filter((id) => {
    const shape = view.shape.get(id);
    return shape !== undefined && selects(selector, shape.labels) && coversNamespace(view, query, shape.namespace);
  });
}

export function daemonsMatching(view: ClusterView, query: PodQuery): Daemon[] {
  return allDaemons(view.daemonSet).filter(({ template, blocked }) => !blocked && matchesPod(view, query, template));
}

/** A required anti-affinity term, with every shape that has it. */
export interface Repeller {
  readonly id: string;
  readonly term: PodTerm;
  readonly holders: string[];
}

const ANY_LABELS = '';
const termId = byIdentity((term: PodTerm): string => term.topologyKey + queryId(term));

/** One label, in each of its values, that a pod must have for the term to select it. */
const slotsOf = byIdentity(({ selector }: PodTerm): readonly string[] => {
  const needed = sharedPart(selector)?.find(({ operator }) => operator === 'In');
  return needed ? [...new Set(needed.values)].map((value) => `${needed.key}=${value}`) : [ANY_LABELS];
});

const repellerIndex = byIdentity((shapes: Shapes): ReadonlyMap<string, readonly Repeller[]> => {
  const repellers = new Map<string, Repeller>();
  shapes.forEach((shape, shapeId) => {
    for (const term of shape.antiAffinity) {
      const id = termId(term);
      getOrCreate(repellers, id, () => ({ id, term, holders: [] })).holders.push(shapeId);
    }
  });
  const index = new Map<string, Repeller[]>();
  for (const repeller of repellers.values()) {
    for (const slot of slotsOf(repeller.term)) append(index, slot, repeller);
  }
  return index;
});

export function repellersOf(view: ClusterView, shape: PodShape, pod: Pod): Repeller[] {
  const index = repellerIndex(view.shape);
  if (index.size === 0) return [];
  const found = [...(index.get(ANY_LABELS) ?? [])];
  for (const key in shape.labels) found.push(...(index.get(`${key}=${shape.labels[key]}`) ?? []));
  return found.filter(({ term }) => matchesPod(view, term, shape, pod));
}
