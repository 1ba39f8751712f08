import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { groupOf, type Reservation } from '../../shared/model/pods.ts';
import type { Plan, PlanInput } from '../../shared/planner/types.ts';
import { costOf, nodeDescriber } from './nodes.ts';
import type { Report } from './report.ts';

/** A plan reserves room by group and count. This hands out each group's pods by name, `web-2` before `web-10`. */
function podDealer(view: ClusterView): (reservations: readonly Reservation[]) => string[] {
  const waiting = new Map<string, string[]>();
  for (const [key, pod] of view.unbound) {
    if (pod.deleting) continue;
    const group = groupOf(pod);
    const keys = waiting.get(group);
    if (keys) keys.push(key);
    else waiting.set(group, [key]);
  }
  for (const keys of waiting.values()) keys.sort((a, b) => b.length - a.length || (a < b ? 1 : -1));
  return (reservations) =>
    reservations.flatMap(({ group, count }) => (count > 0 && waiting.get(group)?.splice(-count).reverse()) || []);
}

function nodeNamer(view: ClusterView): (pool: string) => string {
  const counts = new Map<string, number>();
  return (pool) => {
    let count = (counts.get(pool) ?? 0) + 1;
    while (view.node.has(`${pool}-${count}`)) count++;
    counts.set(pool, count);
    return `${pool}-${count}`;
  };
}

export function reportOfPlan(
  input: PlanInput,
  plan: Plan,
  extra: { planMs: number; warnings: Report['warnings'] },
): Report {
  const { view, catalog } = input;
  const deal = podDealer(view);
  const nameIn = nodeNamer(view);
  const describe = nodeDescriber(input);
  const place = plan.place.flatMap(({ target, reservations }) =>
    deal(reservations).map((pod) => ({ pod, node: 'nodeName' in target ? target.nodeName : target.incomingId })),
  );
  const launch = plan.launch.map((node) => describe(nameIn(node.pool), node, deal(node.reservations)));
  const unplaced = plan.unplaced.map(({ workload, pods, state, code, explain }) => ({
    workload,
    pods: deal(pods),
    state,
    code,
    message: explain(),
  }));
  return {
    launch,
    place,
    remove: [],
    unplaced,
    costPerHour: costOf(view.node.values(), launch, catalog),
    stats: { planMs: Number(extra.planMs.toFixed(1)), launches: launch.length, evictions: 0 },
    warnings: extra.warnings,
  };
}
