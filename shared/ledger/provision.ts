import { plan } from '../planner/plan.ts';
import type { Plan, PlanInput, Restriction } from '../planner/types.ts';
import { awaitsLookup, classStatusOf } from './classes.ts';
import type { LedgerEvent } from './events.ts';
import { activeHolds } from './holds.ts';
import { idleRoomRestrictions, watchIdleRoom } from './idle-room.ts';
import { requestLaunches } from './launches.ts';
import { type Context, inOrder, type Ledger } from './state.ts';
import { refusedWorkloads, suspectRestrictions } from './suspects.ts';
import { reviseVerdicts, standingQuarantines } from './verdicts.ts';

export function planInput(state: Ledger, { catalog, clusterLimits, nowMs }: Context): PlanInput {
  return {
    view: state.view,
    catalog,
    clusterLimits,
    classStatus: classStatusOf(state),
    incoming: inOrder(state.newNodes).map(([, node]) => node),
    holds: activeHolds(state, nowMs),
  };
}

/** Only a node that is still gated can hold room for a pod. */
function reserveRoom({ newNodes }: Ledger, { place }: Plan): LedgerEvent[] {
  return place.flatMap(({ target, reservations }): LedgerEvent[] =>
    'incomingId' in target && newNodes.get(target.incomingId)?.phase !== 'opened'
      ? [{ type: 'RoomReserved', nodeId: target.incomingId, reservations }]
      : [],
  );
}

/** Plans for the pods that have no room yet, and gives a verdict on those that get none. */
export function provision(state: Ledger, context: Context): LedgerEvent[] {
  const { nowMs } = context;
  if (awaitsLookup(state, nowMs)) return [];
  const standing = standingQuarantines(state, nowMs);
  const restrictions = new Map<string, Restriction>([
    ...idleRoomRestrictions(state),
    ...suspectRestrictions(state, nowMs),
    ...standing.flatMap(({ groups }) => groups.map((group) => [group, { maxPods: 0 }] as const)),
  ]);
  const planned = plan({ ...planInput(state, context), restrictions });
  return [
    ...requestLaunches(state, planned.launch, context),
    ...reserveRoom(state, planned),
    ...watchIdleRoom(state, planned),
    ...reviseVerdicts(state, [...planned.unplaced, ...refusedWorkloads(state)], standing, nowMs),
  ];
}
