import { KubeError } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { selectorOf } from '../../shared/kubernetes/selectors.ts';
import { selects } from '../../shared/model/labels.ts';
import { type Budget, controllerOf, isActive, isReady, keyOf, type Pod, type Stored } from './objects.ts';
import type { Store } from './store.ts';

const { deployments, replicaSets, statefulSets } = RESOURCES;

export function matches(selector: object | undefined, { metadata }: Pod): boolean {
  return selects(selectorOf(selector), metadata.labels ?? {});
}

export function budgetsOver(store: Store, pod: Pod): Budget[] {
  return store
    .all<Budget>(RESOURCES.podDisruptionBudgets)
    .filter(({ metadata, spec }) => metadata.namespace === pod.metadata.namespace && matches(spec?.selector, pod));
}

/** The topmost owner that has a scale. */
function scaledOwner(store: Store, object: Stored): Stored | undefined {
  const reference = controllerOf(object);
  const resource = [deployments, replicaSets, statefulSets].find(({ kind }) => kind === reference?.kind);
  const owner = resource && reference && store.get(resource, keyOf(object.metadata.namespace, reference.name));
  return owner && (scaledOwner(store, owner) ?? owner);
}

function expectedOf(store: Store, pods: readonly Pod[]): number {
  const owners = [...new Set(pods.map((pod) => scaledOwner(store, pod)))].filter((owner) => owner !== undefined);
  return owners.reduce((sum, { spec }) => sum + ((spec as { replicas?: number }).replicas ?? 1), 0);
}

export interface BudgetStatus {
  readonly expectedPods: number;
  readonly desiredHealthy: number;
  readonly currentHealthy: number;
  readonly disruptionsAllowed: number;
}

export function budgetStatus(store: Store, { metadata, spec = {} }: Budget): BudgetStatus {
  const { selector, minAvailable = 0, maxUnavailable } = spec;
  const wanted = selectorOf(selector as object | undefined);
  const pods = store
    .all<Pod>(RESOURCES.pods)
    .filter((pod) => pod.metadata.namespace === metadata.namespace && selects(wanted, pod.metadata.labels ?? {}));
  const isAbsolute = maxUnavailable === undefined && typeof minAvailable === 'number';
  const expectedPods = isAbsolute ? pods.length : expectedOf(store, pods);
  const amount = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((Number.parseInt(value, 10) * expectedPods) / 100);
  const desiredHealthy =
    maxUnavailable === undefined ? amount(minAvailable) : Math.max(0, expectedPods - amount(maxUnavailable));
  const currentHealthy = pods.filter((pod) => isActive(pod) && isReady(pod)).length;
  const disruptionsAllowed = expectedPods > 0 ? Math.max(0, currentHealthy - desiredHealthy) : 0;
  return { expectedPods, desiredHealthy, currentHealthy, disruptionsAllowed };
}

/** Throws what `pods/eviction` answers when a budget forbids it. */
export function checkEviction(store: Store, pod: Pod): void {
  if (!isActive(pod) || pod.status?.phase === 'Pending') return;
  const [budget, another] = budgetsOver(store, pod);
  if (another) {
    throw new KubeError(
      500,
      'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.',
    );
  }
  if (!budget) return;
  const { disruptionsAllowed, currentHealthy, desiredHealthy } = budgetStatus(store, budget);
  const sparesUnready =
    budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
    (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  if (disruptionsAllowed > 0 || (!isReady(pod) && sparesUnready)) return;
  throw new KubeError(429, "Cannot evict pod as it would violate the pod's disruption budget.");
}
