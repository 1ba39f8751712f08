import { LABEL } from '../../../shared/model/names.ts';
import type { PodShape, Spread } from '../../../shared/model/pods.ts';
import { tolerates } from '../../../shared/model/taints.ts';
import { labelOf, matchesTerm, taintsOf } from '../node-matching.ts';
import { controllerOf } from '../objects.ts';
import type { Attempt } from './attempt.ts';
import type { NodeInfo } from './cache.ts';
import { spreadCounts, termCounts } from './topology.ts';

/** Gives each node a score from 0 to 1, or nothing when it cannot tell them apart. */
type Scorer = (attempt: Attempt, nodes: readonly NodeInfo[]) => number[] | undefined;

function usedShare({ requests }: PodShape, { allocatable, load }: NodeInfo, resource: string): number {
  return Math.min(1, ((load.requested[resource] ?? 0) + (requests[resource] ?? 0)) / (allocatable[resource] || 1));
}

const leastAllocated: Scorer = ({ info: { shape } }, nodes) =>
  nodes.map((node) => 1 - (usedShare(shape, node, 'cpu') + usedShare(shape, node, 'memory')) / 2);

const balanced: Scorer = ({ info: { shape } }, nodes) =>
  nodes.map((node) => 1 - Math.abs(usedShare(shape, node, 'cpu') - usedShare(shape, node, 'memory')) / 2);

function shareOfBest(values: number[]): number[] {
  const best = Math.max(...values) || 1;
  return values.map((value) => value / best);
}

const fewestSoftTaints: Scorer = ({ info: { shape } }, nodes) =>
  shareOfBest(nodes.map(({ node }) => taintsOf(node).filter((t) => !tolerates(shape.tolerations, t)).length)).map(
    (share) => 1 - share,
  );

const preferredNodes: Scorer = ({ info: { shape } }, nodes) => {
  if (shape.preferredNodeTerms.length === 0) return undefined;
  return shareOfBest(
    nodes.map(({ node }) =>
      shape.preferredNodeTerms.reduce((sum, { weight, term }) => sum + (matchesTerm(term, node) ? weight : 0), 0),
    ),
  );
};

const preferredPods: Scorer = (attempt, nodes) => {
  const { preferredAffinity, preferredAntiAffinity } = attempt.info.shape;
  const terms = [...preferredAffinity, ...preferredAntiAffinity.map(({ weight, term }) => ({ weight: -weight, term }))];
  if (terms.length === 0) return undefined;
  const counted = terms.map(({ weight, term }) => ({
    weight,
    key: term.topologyKey,
    counts: termCounts(attempt, term),
  }));
  const sums = nodes.map(({ node }) =>
    counted.reduce((sum, { weight, key, counts }) => sum + weight * (counts.get(labelOf(node, key)) ?? 0), 0),
  );
  const worst = Math.min(...sums);
  return shareOfBest(sums.map((sum) => sum - worst));
};

/** The replicas of a ReplicaSet or StatefulSet that states no constraints are spread over hosts and zones anyway. */
function softSpreads({ info: { shape, pod } }: Attempt): Spread[] {
  if (shape.spread.length > 0) return shape.spread.filter(({ required }) => !required);
  if (!/^(Replica|Stateful)Set$/.test(controllerOf(pod)?.kind ?? '')) return [];
  const selector = Object.entries(shape.labels).map(([key, value]) => ({
    key,
    operator: 'In' as const,
    values: [value],
  }));
  const soft = { selector, minDomains: 1, required: false, honorsNodeAffinity: true, honorsTaints: false };
  return [
    { ...soft, topologyKey: LABEL.hostname, maxSkew: 3 },
    { ...soft, topologyKey: LABEL.zone, maxSkew: 5 },
  ];
}

const spreadOut: Scorer = (attempt, nodes) => {
  const crowding = nodes.map(() => 0);
  for (const spread of softSpreads(attempt)) {
    const counts = spreadCounts(attempt, spread);
    const domains = nodes.map(({ node }) => labelOf(node, spread.topologyKey));
    const weight = Math.log(new Set(domains).size + 2);
    domains.forEach((domain, i) => {
      crowding[i] = (crowding[i] ?? 0) + (counts.get(domain) ?? 0) * weight + spread.maxSkew - 1;
    });
  }
  const [least, most] = [Math.min(...crowding), Math.max(...crowding)];
  return most === 0 ? undefined : crowding.map((value) => (most + least - value) / most);
};

/** kube-scheduler's default weights. */
const SCORERS: readonly [Scorer, number][] = [
  [fewestSoftTaints, 3],
  [preferredNodes, 2],
  [spreadOut, 2],
  [preferredPods, 2],
  [leastAllocated, 1],
  [balanced, 1],
];

export function bestNode(attempt: Attempt, nodes: readonly NodeInfo[], random: () => number): NodeInfo | undefined {
  if (nodes.length <= 1) return nodes[0];
  const totals = nodes.map(() => 0);
  for (const [scorer, weight] of SCORERS) {
    scorer(attempt, nodes)?.forEach((score, i) => {
      totals[i] = (totals[i] ?? 0) + Math.floor(100 * score) * weight;
    });
  }
  const top = Math.max(...totals);
  const tied = nodes.filter((_, i) => totals[i] === top);
  return tied[Math.floor(random() * tied.length)];
}
