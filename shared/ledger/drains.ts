import { allowedDisruptions } from '../disruption/budgets.ts';
import { movablePods } from '../disruption/displace.ts';
import type { DisruptionInput } from '../disruption/types.ts';
import { bump } from '../planner/collections.ts';
import type { Plan, Restriction } from '../planner/types.ts';
import { disruptionInput } from './disruption-input.ts';
import type { LedgerEvent } from './events.ts';
import { isOptional, type Retiring } from './move-state.ts';
import { type Context, hasReached, inOrder, type Ledger, type NewNode } from './state.ts';
import { MINUTE_MS } from './time.ts';

/** A doomed node may hold the very share of a limit that its replacement needs. */
const DOOMED_PATIENCE_MS = 5 * MINUTE_MS;
/** A dead kubelet ends no pod, so on a node that is not Ready they are deleted after this long. */
const DEAD_NODE_GRACE_MS = MINUTE_MS;

export function drainOrder(
  { view }: Ledger,
  instanceId: string,
  { nodeName, pool, reason, only }: Pick<Retiring, 'nodeName' | 'pool' | 'reason' | 'only'>,
  nowMs: number,
  forceAfterMs?: number,
): LedgerEvent {
  const graceMs = Math.min(
    forceAfterMs ?? Infinity,
    (isOptional(reason) ? undefined : view.pool.get(pool)?.disruption.terminationGraceMs) ?? Infinity,
    isOptional(reason) || view.node.get(nodeName)?.ready ? Infinity : DEAD_NODE_GRACE_MS,
  );
  const forceAtMs = graceMs < Infinity ? nowMs + graceMs : undefined;
  return { type: 'DrainOrdered', instanceId, expected: movablePods(view, nodeName, only), forceAtMs };
}

function isReady({ view }: Ledger, node: NewNode): boolean {
  return hasReached(node, 'holding') && view.node.get(node.nodeName ?? '')?.ready === true;
}

/** The groups for which the plan counts on room that is not Ready, or has none. */
function groupsWithoutRoom(state: Ledger, plan: Plan, restrictions: ReadonlyMap<string, Restriction>): Set<string> {
  const booting = state.newNodes.filterNot((node) => isReady(state, node));
  const later = plan.place.filter(({ target }) => 'incomingId' in target && booting.has(target.incomingId));
  const reservations = [...plan.launch, ...booting.values(), ...later].flatMap((node) => node.reservations);
  const restricted = [...restrictions].flatMap(([group, { maxPods }]) => (maxPods === undefined ? [] : [group]));
  const homeless = [...reservations, ...plan.unplaced.flatMap(({ pods }) => pods)].map(({ group }) => group);
  return new Set([...homeless, ...restricted]);
}

/** Takes nodes in turn for as long as their pool's budget lasts. */
function withinBudgets(input: DisruptionInput, ready: readonly [string, Retiring][]): [string, Retiring][] {
  const taken = new Map<string, number>();
  return ready.filter(([, { pool, reason }]) => {
    const fits = (taken.get(pool) ?? 0) < allowedDisruptions(input, pool, reason);
    if (fits) bump(taken, pool, 1);
    return fits;
  });
}

/** Make before break: `plan` is the one in which the pods of all retiring nodes are pending. */
export function orderDrains(
  state: Ledger,
  plan: Plan,
  restrictions: ReadonlyMap<string, Restriction>,
  context: Context,
): LedgerEvent[] {
  const { view, newNodes } = state;
  const waiting = inOrder(state.retiring.filter(({ step }) => step === 'taint'));
  if (waiting.length === 0) return [];
  const homeless = groupsWithoutRoom(state, plan, restrictions);
  const unready = new Set(
    newNodes
      .filterNot((node) => isReady(state, node))
      .map(({ moveId }) => moveId)
      .values(),
  );
  // Until all of a move's nodes are tainted, an evicted pod could land on one of them and move twice.
  const untainted = new Set(
    waiting.flatMap(([, { nodeName, moveId }]) =>
      view.node.get(nodeName)?.retirement?.moveId === moveId ? [] : [moveId],
    ),
  );
  const ready = waiting.filter(([, { nodeName, only, moveId, doomed, stepAtMs }]) => {
    if (doomed && context.nowMs - stepAtMs >= DOOMED_PATIENCE_MS) return true;
    const hasRoom = !movablePods(view, nodeName, only).some(({ group }) => homeless.has(group));
    return hasRoom && !unready.has(moveId) && !untainted.has(moveId);
  });
  if (ready.length === 0) return [];
  ready.sort(([, a], [, b]) => a.stepAtMs - b.stepAtMs || a.turn - b.turn);
  return withinBudgets(disruptionInput(state, context), ready).map(([instanceId, retiring]) =>
    drainOrder(state, instanceId, retiring, context.nowMs),
  );
}
