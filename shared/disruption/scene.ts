import { bump, byIdentity } from '../model/collections.ts';
import type { Host } from '../planner/cluster/node.ts';
import { plan } from '../planner/plan.ts';
import { BUDGET_CODES } from '../planner/retries.ts';
import type { Placement, PlanInput, PlannedNode, Unplaced } from '../planner/types.ts';
import { displaced, type Evictions, movablePods } from './displace.ts';
import { enacted } from './enact.ts';
import type { DisruptionInput } from './types.ts';
import { withMovesUnderWay, withoutDemand } from './validate.ts';

/** kube-scheduler follows no plan on open nodes, so this share of their CPU and memory is not counted on. */
const SLACK = 0.05;

/** The cluster in which moves are tried out. */
export interface Scene {
  /** Pending pods and those of moves under way are where they are going. Pods with nowhere to go are left out. */
  readonly input: PlanInput;
  /** Nodes that such pods are about to arrive on. */
  readonly receiving: ReadonlySet<string>;
  /** These close the nodes that are not open yet. */
  readonly usable: (host: Host) => Host;
  readonly withSlack: (host: Host) => Host;
}

function closed(host: Host): Host {
  return { ...host, stage: 'closed' };
}

export const sceneOf = byIdentity((input: DisruptionInput): Scene => {
  const ahead = { ...input, view: withMovesUnderWay(input) };
  const { view, launched, bound } = enacted(ahead, plan(ahead));
  const usable = byIdentity(
    (host: Host): Host => (host.stage === 'open' && !launched.has(host.id) ? host : closed(host)),
  );
  const withSlack = byIdentity((host: Host): Host => {
    const { allocatable = {} } = view.node.get(host.id) ?? {};
    const less = (name: string): number => (host.free[name] ?? 0) - SLACK * (allocatable[name] ?? 0);
    return { ...usable(host), free: { ...host.free, cpu: less('cpu'), memory: less('memory') } };
  });
  return { input: { ...input, view: withoutDemand(view) }, receiving: new Set(bound.values()), usable, withSlack };
});

/** Where the pods of some nodes would go. */
export interface Trial {
  readonly nodes: readonly string[];
  readonly launch: readonly PlannedNode[];
  readonly place: readonly Placement[];
  readonly unplaced: readonly Unplaced[];
  /** The nodes with a pod that found no room. */
  readonly stuck: readonly string[];
  /** A limit ran out, so fewer nodes at once may do better. */
  readonly limited: boolean;
}

export interface TrialOptions {
  readonly only?: Evictions;
  readonly keepPreferences?: boolean;
  readonly newNodesOnly?: boolean;
}

export function tryOut(scene: Scene, nodes: readonly string[], options: TrialOptions = {}): Trial {
  const { only, keepPreferences = false, newNodesOnly = false } = options;
  const { view } = scene.input;
  const leaving = nodes.map((name) => movablePods(view, name, only?.get(name)));
  // Pods of one group fill the same room in whatever order they come.
  const narrow = new Set(leaving.flat().map(({ group }) => group)).size > 1 ? scene.withSlack : scene.usable;
  const voluntary = { narrow: newNodesOnly ? closed : narrow, keepPreferences };
  const { launch, place, unplaced } = plan({ ...scene.input, view: displaced(view, nodes, only), voluntary });
  // Counted, not read from the verdicts: pods whose launches are held back get none.
  const homeless = new Map<string, number>();
  for (const { group, count } of leaving.flat()) bump(homeless, group, count);
  for (const { reservations } of [...launch, ...place])
    for (const { group, count } of reservations) bump(homeless, group, -count);
  const stuck = nodes.filter((_, at) => leaving[at]?.some(({ group }) => homeless.has(group)));
  const limited = unplaced.some(({ code }) => BUDGET_CODES.some((each) => each === code));
  return { nodes, launch, place, unplaced, stuck, limited };
}

export function firstHalf<Item>(items: readonly Item[]): Item[] {
  return items.slice(0, items.length >> 1);
}

/**
 * A trial in which every pod finds room, with as many of the nodes as that allows, favouring the first.
 * `failure` is the last trial that did not work.
 */
export function feasiblePart(
  scene: Scene,
  nodes: readonly string[],
  options?: TrialOptions,
): { trial?: Trial; failure?: Trial } {
  if (nodes.length === 0) return {};
  const trial = tryOut(scene, nodes, options);
  if (trial.stuck.length === 0) return { trial };
  const stuck = new Set(trial.stuck);
  const rest = nodes.filter((name) => !stuck.has(name));
  // Pods that cannot all move at once, such as those that spread, may still move a few at a time.
  const fewer = trial.limited || rest.length === 0 ? firstHalf(nodes) : rest;
  return { failure: trial, ...feasiblePart(scene, fewer, options) };
}

export function whyStuck({ unplaced: [first] }: Trial): string {
  return first
    ? `there is no other room for ${first.workload} (${first.code})`
    : 'launches for its pods are being held back';
}
