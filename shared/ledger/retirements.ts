import { isWorkload } from '../disruption/displace.ts';
import { podsOn } from '../model/cluster-view.ts';
import { RETIRE_TAINT } from '../model/names.ts';
import { tolerates } from '../model/taints.ts';
import type { LedgerEvent } from './events.ts';
import { isOptional, type MoveRecord, type Retiring } from './move-state.ts';
import { pauseOf } from './pauses.ts';
import { type Context, inOrder, type Ledger, type NewNode } from './state.ts';
import { backoffMs, HOUR_MS, MINUTE_MS } from './time.ts';

/** Longer than a replacement has to join, so that the cause is known when a move is given up. */
const STALL_MS = 20 * MINUTE_MS;
/** A saving is not worth a node that stays tainted and holds a place in the budget for longer. */
const OPTIONAL_DRAIN_MS = HOUR_MS;
/** The ledger then terminates the instance itself. */
const WORKFLOW_PATIENCE_MS = 5 * MINUTE_MS;
const PROOF_PATIENCE_MS = 10 * MINUTE_MS;

/** Its replacements stay gated, with their room kept, only while it gets somewhere. */
export function isMoving(move: MoveRecord | undefined, nowMs: number): boolean {
  return move !== undefined && nowMs - move.progressAtMs < STALL_MS;
}

/** The node stays, and no move is tried with it for a while. */
function shun(state: Ledger, instanceId: string, cause: string, nowMs: number): LedgerEvent {
  const failures = (state.shunned.get(instanceId)?.failures ?? 0) + 1;
  const untilMs = nowMs + backoffMs(failures, 30 * MINUTE_MS, 24 * HOUR_MS);
  return { type: 'NodeReleased', instanceId, cause, shunning: { untilMs, cause, failures } };
}

function haltRollout({ canaryOf }: MoveRecord, failure: string): LedgerEvent[] {
  return canaryOf ? [{ type: 'CanaryJudged', key: canaryOf.key, rollout: { basis: canaryOf.basis, failure } }] : [];
}

/** Releases the nodes of a move that have not begun to drain. */
export function callOff(state: Ledger, moveId: string, cause: string, nowMs: number): LedgerEvent[] {
  const untouched = state.retiring.filter((node) => node.moveId === moveId && node.step === 'taint' && !node.doomed);
  return inOrder(untouched).map(([instanceId]) => shun(state, instanceId, cause, nowMs));
}

/** A replacement failed to become a node. */
export function loseReplacement(state: Ledger, { moveId = '' }: NewNode, cause: string, nowMs: number): LedgerEvent[] {
  const move = state.moves.get(moveId);
  if (!move) return [];
  const ended: LedgerEvent[] = move.canaryOf && !move.hasEvicted ? [{ type: 'MoveEnded', moveId }] : [];
  return [...haltRollout(move, cause), ...callOff(state, moveId, cause, nowMs), ...ended];
}

/** A drain leaves pods that tolerate the taint, as they would come straight back. No saving is worth ending those. */
function isVacant({ view }: Ledger, { nodeName, reason, forceAtMs }: Retiring, nowMs: number): boolean {
  const left = podsOn(view, nodeName).filter(isWorkload);
  if (left.isEmpty() || nowMs >= (forceAtMs ?? Infinity)) return true;
  if (reason === 'Empty' || reason === 'Underutilized') return false;
  return left.every(({ shape }) => tolerates(view.shape.get(shape)?.tolerations ?? [], RETIRE_TAINT));
}

function followDrain(state: Ledger, instanceId: string, retiring: Retiring, nowMs: number): LedgerEvent[] {
  const { nodeName, moveId, reason, only, stepAtMs } = retiring;
  const { retirement } = state.view.node.get(nodeName) ?? {};
  const { stage, blocker = 'the drain did not finish' } = retirement?.moveId === moveId ? retirement : {};
  if (stage === 'refused') return [shun(state, instanceId, blocker, nowMs)];
  if (only && stage === 'drained') return [{ type: 'NodeReleased', instanceId, cause: 'repaired' }];
  if (!only && stage === 'detached' && isVacant(state, retiring, nowMs)) return [{ type: 'NodeDrained', instanceId }];
  return isOptional(reason) && nowMs - stepAtMs >= OPTIONAL_DRAIN_MS ? [shun(state, instanceId, blocker, nowMs)] : [];
}

function follow(state: Ledger, instanceId: string, retiring: Retiring, nowMs: number): LedgerEvent[] {
  const { nodeName, moveId, pool, reason, step, stepAtMs, doomed } = retiring;
  if (step === 'terminate') {
    if (nowMs - stepAtMs < WORKFLOW_PATIENCE_MS) return [];
    const nodeId = state.instances.get(instanceId)?.nodeId ?? '';
    return [
      { type: 'InstanceAbandoned', nodeId, instanceId, reason: 'it is drained, and its workflow did not end it' },
    ];
  }
  const node = state.view.node.get(nodeName);
  if (node?.instanceId !== instanceId) return [{ type: 'NodeReleased', instanceId, cause: 'its Node is gone' }];
  const pause = reason === 'Interrupted' || reason === 'Deleted' ? undefined : pauseOf(state, pool, 'disruption');
  if (pause) return [{ type: 'NodeReleased', instanceId, cause: `disruption was paused by ${pause.by}` }];
  if (step === 'drain') return followDrain(state, instanceId, retiring, nowMs);
  if (reason === 'Unhealthy' && !node.unhealthy)
    return [{ type: 'NodeReleased', instanceId, cause: 'it has recovered' }];
  if (doomed || isMoving(state.moves.get(moveId), nowMs)) return [];
  return [shun(state, instanceId, 'no room or budget for its drain came', nowMs)];
}

export function followRetirements(state: Ledger, { nowMs }: Context): LedgerEvent[] {
  return inOrder(state.retiring).flatMap(([instanceId, retiring]) => follow(state, instanceId, retiring, nowMs));
}

/** Nothing while the canary's replacements still have time to prove themselves. */
function judgeCanary(state: Ledger, moveId: string, move: MoveRecord, nowMs: number): LedgerEvent[] | undefined {
  if (!move.canaryOf || !move.hasEvicted) return [];
  const replacements = state.newNodes.filter((node) => node.moveId === moveId && node.canary);
  const unproven = replacements.find(({ nodeName }) => !state.view.node.get(nodeName ?? '')?.proven);
  if (unproven) {
    if (nowMs - move.progressAtMs < PROOF_PATIENCE_MS) return undefined;
    return haltRollout(move, `the pods on ${unproven.nodeName ?? unproven.id} did not become Ready`);
  }
  // Pods that all went to old nodes have shown nothing about new ones.
  if (replacements.isEmpty() && move.reason === 'Drifted') return [];
  return [{ type: 'CanaryJudged', key: move.canaryOf.key, rollout: { basis: move.canaryOf.basis } }];
}

export function endMoves(state: Ledger, { nowMs }: Context): LedgerEvent[] {
  const busy = new Set(state.retiring.map(({ moveId }) => moveId).values());
  return inOrder(state.moves).flatMap(([moveId, move]): LedgerEvent[] => {
    const judged = busy.has(moveId) ? undefined : judgeCanary(state, moveId, move, nowMs);
    return judged ? [...judged, { type: 'MoveEnded', moveId }] : [];
  });
}
