import { RESOURCES } from '../../agent/kube/resources.ts';
import { objectKey, type StatefulSet } from '../../local/cluster/objects.ts';
import type { World } from '../../local/simulation/world.ts';
import { pendingGroups } from '../../shared/ledger/pending.ts';
import type { Ledger } from '../../shared/ledger/state.ts';
import type { Catalog } from '../../shared/model/catalog.ts';
import { type ClusterView, podsOn } from '../../shared/model/cluster-view.ts';
import { LABEL } from '../../shared/model/names.ts';
import { CapacityType, type Node } from '../../shared/model/nodes.ts';
import { isDaemon } from '../../shared/model/pods.ts';
import { priceOf } from '../../shared/planner/node-model.ts';
import { costOf, requestsOf } from '../report/nodes.ts';
import type { Report, ReportedNode, ReportedVerdict } from '../report/report.ts';

const byName = new Intl.Collator('en', { numeric: true }).compare;

function workloadPodsOn(view: ClusterView, nodeName: string): string[] {
  return [...podsOn(view, nodeName).filterNot(isDaemon).keys()];
}

function describe(
  view: ClusterView,
  catalog: Catalog,
  name: string,
  { labels, allocatable }: Node,
): Omit<ReportedNode, 'pods'> {
  const offering = {
    instanceType: labels[LABEL.instanceType] ?? '',
    zone: labels[LABEL.zone] ?? '',
    capacityType: CapacityType.parse(labels[LABEL.capacityType]),
  };
  const pool = labels[LABEL.pool] ?? '';
  return {
    name: name.replace(/\..*/, ''),
    nodePool: pool,
    ...offering,
    pricePerHour: priceOf(view, catalog, {
      ...offering,
      pool,
      chosenLabels: labels,
    }),
    allocatable,
    requested: requestsOf(view, podsOn(view, name).keys()),
  };
}

/** A StatefulSet makes its next pod only when the one before it runs, so those to come share that one's verdict. */
function heldBack({ cluster, log }: World, workload: string): string[] {
  const sets = cluster.objects<StatefulSet>(RESOURCES.statefulSets);
  const set = sets.find((one) => `StatefulSet/${objectKey(one)}` === workload);
  if (!set) return [];
  const keys = Array.from({ length: set.spec.replicas ?? 1 }, (_, index) => `${objectKey(set)}-${index}`);
  return keys.filter((key) => !log.ledger.view.pod.has(key));
}

function verdictsOf(world: World, { verdicts, view }: Ledger): ReportedVerdict[] {
  const told = new Set<string>();
  return [...verdicts.values()]
    .sort((a, b) => byName(a.workload, b.workload))
    .map(({ workload, groups, state, code, message }) => {
      const pending = groups.flatMap((group) => pendingGroups(view).get(group)?.keys ?? []);
      const toCome = told.has(workload) ? [] : heldBack(world, workload);
      told.add(workload);
      return { workload, pods: [...pending, ...toCome].sort(byName), state, code, message };
    });
}

function decidingMs({ aws }: World): number {
  const total = aws.logLines().reduce((sum, line) => sum + Number(/"decideMs":([\d.]+)/.exec(line)?.[1] ?? 0), 0);
  return Number(total.toFixed(1));
}

function removals({ log }: World, input: ClusterView): Report['remove'] {
  const reasons = new Map<string, string>();
  for (const event of log.records.flatMap(({ events }) => events)) {
    if (event.type === 'MoveStarted') for (const { nodeName } of event.nodes) reasons.set(nodeName, event.move.reason);
  }
  const gone = [...input.node.keys()].filter((name) => !log.ledger.view.node.has(name)).sort(byName);
  return gone.map((node) => ({ node, reason: reasons.get(node) ?? 'Deleted' }));
}

/** Where the run left the cluster, compared with the input. A moved pod appears under its predecessor's name. */
export function endState(world: World, input: ClusterView, catalog: Catalog): Omit<Report, 'warnings'> {
  const { ledger } = world.log;
  const { view } = ledger;
  const keys = world.cluster.reportedKeys();
  const named = (pods: readonly string[]): string[] => pods.map((pod) => keys.get(pod) ?? pod).sort(byName);
  const launch = [...view.node.filter((_, name) => !input.node.has(name))]
    .map(([name, node]) => ({ ...describe(view, catalog, name, node), pods: named(workloadPodsOn(view, name)) }))
    .sort((a, b) => byName(a.nodePool, b.nodePool) || b.pricePerHour - a.pricePerHour || byName(a.name, b.name));
  const place = [...input.node.keys()].sort(byName).flatMap((node) =>
    named(workloadPodsOn(view, node))
      .filter((pod) => input.pod.get(pod)?.nodeName !== node)
      .map((pod) => ({ pod, node })),
  );
  const kept = input.node.filter((_, name) => view.node.has(name));
  return {
    launch,
    place,
    remove: removals(world, input),
    unplaced: verdictsOf(world, ledger).map((verdict) => ({ ...verdict, pods: named(verdict.pods) })),
    costPerHour: { ...costOf(kept.values(), launch, catalog), before: costOf(input.node.values(), [], catalog).before },
    stats: {
      planMs: decidingMs(world),
      launches: world.aws.instances().filter(({ existing }) => !existing).length,
      evictions: world.evictions.length,
    },
  };
}
