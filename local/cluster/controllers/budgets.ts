import { RESOURCES } from '../../../agent/kube/resources.ts';
import { budgetStatus, budgetsOver } from '../budgets.ts';
import { type Budget, objectKey, type Pod } from '../objects.ts';
import { workQueue } from '../timers.ts';
import { type Context, setStatus } from './context.ts';

/** Keeps the status of each PodDisruptionBudget. */
export function runBudgets({ server, timers }: Context): void {
  const { store } = server;
  const { podDisruptionBudgets, pods } = RESOURCES;
  const sync = (key: string): void => {
    const budget = store.get<Budget>(podDisruptionBudgets, key);
    if (budget) setStatus(server, podDisruptionBudgets, budget, budgetStatus(store, budget));
  };
  const enqueue = workQueue(timers, sync, { everyMs: 200, keys: Number.POSITIVE_INFINITY });
  store.subscribe(podDisruptionBudgets, (budget) => budget && enqueue(objectKey(budget)));
  store.subscribe<Pod>(pods, (...versions) => {
    for (const pod of versions) if (pod) budgetsOver(store, pod).map(objectKey).forEach(enqueue);
  });
}
