import { movablePods } from '../disruption/displace.ts';
import { poolOf } from '../disruption/fleet.ts';
import type { RetireReason } from '../model/disruption.ts';
import { contentHash } from '../model/hash.ts';
import { drainOrder } from './drains.ts';
import type { LedgerEvent } from './events.ts';
import { isInevitable, type Retiring } from './move-state.ts';
import { nodeNameOf } from './node-names.ts';
import type { Ledger } from './state.ts';

/** Why and how a node leaves that no proposal chose. */
export interface Departure {
  readonly reason: RetireReason;
  readonly why: string;
  /** The drain begins now, without waiting for room. */
  readonly atOnce: boolean;
  readonly doomed: boolean;
  readonly forceAfterMs?: number;
}

export const DELETION: Departure = { reason: 'Deleted', why: 'its Node was deleted', atOnce: true, doomed: true };

function asksForMore(current: Retiring, { atOnce, doomed, forceAfterMs }: Departure, nowMs: number): boolean {
  if (current.step === 'terminate' || !doomed) return false;
  const isSooner = nowMs + (forceAfterMs ?? Infinity) < (current.forceAtMs ?? Infinity);
  return !isInevitable(current) || (atOnce && current.step === 'taint') || isSooner;
}

/** The node gets a move of its own: one that it was part of goes on without it. */
export function retireAlone(state: Ledger, instanceId: string, departure: Departure, nowMs: number): LedgerEvent[] {
  const { reason, why, atOnce, doomed, forceAfterMs } = departure;
  const nodeName = nodeNameOf(state.view, instanceId) ?? '';
  const node = state.view.node.get(nodeName);
  const current = state.retiring.get(instanceId);
  if (!node || (current && !asksForMore(current, departure, nowMs))) return [];
  const moveId = `move-${contentHash([instanceId, nowMs, why])}`;
  const leaver = { instanceId, nodeName, pool: poolOf(node), doomed, expected: movablePods(state.view, nodeName) };
  const started: LedgerEvent = { type: 'MoveStarted', moveId, move: { reason, why }, nodes: [leaver] };
  const isDraining = current?.step === 'drain' && !current.only && !current.halted;
  if (!atOnce && !isDraining) return [started];
  const forceAtMs = forceAfterMs === undefined ? current?.forceAtMs : nowMs + forceAfterMs;
  return [started, drainOrder(state, instanceId, { ...leaver, reason, forceAtMs }, nowMs)];
}
