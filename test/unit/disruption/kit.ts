import { enacted } from '../../../shared/disruption/enact.ts';
import { blockersOf } from '../../../shared/disruption/guards.ts';
import { proposeMoves } from '../../../shared/disruption/propose.ts';
import { withoutHistory } from '../../../shared/disruption/settle.ts';
import type { DisruptionInput, Move, NodeHistory } from '../../../shared/disruption/types.ts';
import { applyChanges } from '../../../shared/model/cluster-view.ts';
import type { RetireReason } from '../../../shared/model/disruption.ts';
import type { FactChange } from '../../../shared/model/facts.ts';
import type { CapacityType, Node } from '../../../shared/model/nodes.ts';
import { groupOf, type Pod } from '../../../shared/model/pods.ts';
import type { PlannedNode } from '../../../shared/planner/types.ts';
import { daemonSet, type Manifest, podSpec } from '../../support/rig-objects.ts';
import { A, inputOf, pool } from '../planner/kit.ts';

/** A Monday, at noon UTC. */
export const NOW = Date.parse('2026-03-02T12:00:00Z');
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

export interface Running {
  readonly type?: string;
  readonly zone?: string;
  readonly pool?: string;
  readonly capacityType?: CapacityType;
  /** Replicas by the name of their workload. */
  readonly pods?: Record<string, number>;
}

export function times(count: number, node: Running = {}): Running[] {
  return Array.from({ length: count }, () => node);
}

/** The default pool, with these settings under `disruption`. */
export function policy(disruption: object, parts: object = {}): Manifest {
  return pool('default', { disruption: { consolidateAfter: '0s', ...disruption }, ...parts });
}

/** Nodes n0, n1, … that run the manifests' pods. They are m5.xlarge in one zone unless they say otherwise. */
export function fleet(manifests: readonly Manifest[], nodes: readonly Running[]): DisruptionInput {
  const input = inputOf(manifests);
  const groups = new Map(input.view.unbound.valueSeq().map((pod) => [pod.workload.split('/')[2], groupOf(pod)]));
  const launch = nodes.map(
    ({ type = 'm5.xlarge', zone = A, pool: name = 'default', capacityType = 'on-demand', pods = {} }): PlannedNode => ({
      pool: name,
      instanceType: type,
      zone,
      capacityType,
      chosenLabels: {},
      pricePerHour: 0,
      alternatives: [],
      reservations: Object.entries(pods).map(([app, count]) => ({ group: groups.get(app) ?? '', count })),
    }),
  );
  let count = 0;
  return withoutHistory({ ...input, view: enacted(input, { launch, place: [] }, () => `n${count++}`).view }, NOW);
}

export function withFacts(input: DisruptionInput, ...changes: FactChange[]): DisruptionInput {
  return { ...input, view: applyChanges(input.view, changes) };
}

export function withNodes(input: DisruptionInput, names: readonly string[], fields: Partial<Node>): DisruptionInput {
  return withFacts(
    input,
    ...names.map(
      (key): FactChange => ({ kind: 'node', key, value: { ...(input.view.node.get(key) as Node), ...fields } }),
    ),
  );
}

export function withPod(input: DisruptionInput, name: string, fields: Partial<Pod>): DisruptionInput {
  const key = `default/${name}`;
  return withFacts(input, { kind: 'pod', key, value: { ...(input.view.pod.get(key) as Pod), ...fields } });
}

export function withHistory(input: DisruptionInput, names: Iterable<string>, history: NodeHistory): DisruptionInput {
  return { ...input, managed: new Map([...input.managed, ...Array.from(names, (name) => [name, history] as const)]) };
}

export function withDaemonSet(input: DisruptionInput, name: string, cpu: string, spec: object = {}): DisruptionInput {
  const { daemonSet: added } = inputOf([daemonSet(name, podSpec({ cpu }, spec))]).view;
  return { ...input, view: { ...input.view, daemonSet: input.view.daemonSet.merge(added) } };
}

export function pdb(name: string, app: string, disruptionsAllowed: number): FactChange {
  const selector = [{ key: 'app', operator: 'In' as const, values: [app] }];
  return {
    kind: 'disruptionBudget',
    key: `default/${name}`,
    value: { namespace: 'default', selector, disruptionsAllowed },
  };
}

export function codes(input: DisruptionInput, node = 'n0', reason: RetireReason = 'Underutilized'): string[] {
  return blockersOf(input, node, reason).map(({ code }) => code);
}

export function retired(input: DisruptionInput): string[] {
  return proposeMoves(input)
    .moves.flatMap(({ retire }) => retire)
    .sort();
}

export function onlyMove(input: DisruptionInput): Move {
  const { moves } = proposeMoves(input);
  if (moves.length !== 1 || !moves[0]) throw new Error(`expected one move, not ${JSON.stringify(moves)}`);
  return moves[0];
}

export function launchedTypes({ launch }: Move): string[] {
  return launch.map(({ instanceType }) => instanceType).sort();
}
