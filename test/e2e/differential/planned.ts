import { clusterOf } from '../../../cli/manifests/load.ts';
import { reportOfPlan } from '../../../cli/report/from-plan.ts';
import type { Report } from '../../../cli/report/report.ts';
import { predictCapacity } from '../../../shared/catalog/capacity.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { selects } from '../../../shared/model/labels.ts';
import { formatQuantity } from '../../../shared/model/quantity.ts';
import { liveChecker } from '../../../shared/planner/live-check.ts';
import { classOf, eventualLabels, typeNamed } from '../../../shared/planner/node-model.ts';
import { plan } from '../../../shared/planner/plan.ts';
import type { NodeChoice } from '../../../shared/planner/types.ts';
import { type Manifest, readyNode } from '../../support/rig-objects.ts';
import { caseOf, csiNode } from './cases.ts';
import { boundDaemons } from './daemons.ts';
import { Dice } from './dice.ts';
import { CATALOG, TIER, TIERS, TYPES, WORLD, ZONES } from './world.ts';

const MAX_OFFERS = 8;
const ORDERS_TO_TRY = 30;

type Choice = Omit<NodeChoice, 'pricePerHour' | 'alternatives'>;
export type Placement = Report['place'][number];

export interface PlannedCase {
  readonly seed: number;
  readonly objects: Manifest[];
  readonly view: ClusterView;
  readonly report: Report;
  /** The planned nodes, each after its CSINode. */
  readonly launched: Manifest[];
  /** Other nodes that the pools can make, for pods that were given no place. */
  readonly offers: Manifest[];
  readonly placements: Placement[];
}

function nodeObjects(view: ClusterView, name: string, choice: Choice): Manifest[] {
  const pool = view.pool.get(choice.pool);
  const nodeClass = pool && classOf(view, pool);
  const type = typeNamed(CATALOG, choice.instanceType);
  if (!nodeClass || !type) throw new Error(`${choice.pool} cannot launch ${choice.instanceType}`);
  const { allocatable, ebsSlots } = predictCapacity(type, nodeClass);
  const amounts = Object.entries(allocatable).map(([resource, amount]) => [resource, formatQuantity(resource, amount)]);
  const labels = eventualLabels(view, CATALOG, choice);
  return [csiNode(name, ebsSlots), readyNode(name, Object.fromEntries(amounts), labels, { taints: pool.taints })];
}

function allChoices(view: ClusterView): Choice[] {
  return [...view.pool.sortBy((_, name) => name)].flatMap(([pool, { requirements }]) => {
    const open = requirements.some(({ key }) => key === TIER);
    const labelChoices = open ? TIERS.map((tier) => ({ [TIER]: tier })) : [{}];
    return TYPES.flatMap((instanceType) => ZONES.map((zone) => ({ pool, instanceType, zone })))
      .flatMap((offering) =>
        labelChoices.map((chosenLabels): Choice => ({ ...offering, capacityType: 'on-demand', chosenLabels })),
      )
      .filter((choice) => selects(requirements, eventualLabels(view, CATALOG, choice)));
  });
}

/** As many placements as the planner's own check accepts, in the order that it accepts them. */
function acceptedInTurn(view: ClusterView, placements: readonly Placement[]): Placement[] {
  const checker = liveChecker(view);
  const accepted: Placement[] = [];
  for (;;) {
    const next = placements.find(
      (placement) => !accepted.includes(placement) && !checker.refusal(placement.pod, placement.node),
    );
    if (!next) return accepted;
    checker.assume(next.pod, next.node);
    accepted.push(next);
  }
}

/** Spread and affinity make the order matter, and a plan states none. This is a hint: the scheduler still judges. */
function inWorkableOrder(view: ClusterView, placements: Placement[], dice: Dice): Placement[] {
  for (let attempt = 0; attempt < ORDERS_TO_TRY; attempt++) {
    const order = acceptedInTurn(view, dice.shuffled(placements));
    if (order.length === placements.length) return order;
  }
  return placements;
}

export function viewOf(objects: readonly Manifest[]): ClusterView {
  return clusterOf([...WORLD, ...objects].map((object) => ({ file: '', name: object.metadata.name, object }))).view;
}

export function plannedCase(seed: number, objects: Manifest[] = caseOf(seed)): PlannedCase {
  const view = viewOf(objects);
  const input = { view, catalog: CATALOG };
  const planned = plan(input);
  const report = reportOfPlan(input, planned, { planMs: 0, warnings: [] });
  const launched = planned.launch.flatMap((choice, index) => nodeObjects(view, `s${seed}-new-${index}`, choice));
  const placements = [
    ...report.place,
    ...report.launch.flatMap(({ pods }, index) => pods.map((pod) => ({ pod, node: `s${seed}-new-${index}` }))),
  ];
  const dice = new Dice(seed);
  const offered = report.unplaced.length > 0 ? dice.shuffled(allChoices(view)).slice(0, MAX_OFFERS) : [];
  const withNodes = viewOf([...objects, ...launched, ...boundDaemons({ view, objects }, [...objects, ...launched])]);
  return {
    seed,
    objects,
    view,
    report,
    launched,
    offers: offered.flatMap((choice, index) => nodeObjects(view, `s${seed}-offer-${index}`, choice)),
    placements: inWorkableOrder(withNodes, placements, dice),
  };
}
