import { movablePods } from '../disruption/displace.ts';
import { offeringOf, poolOf } from '../disruption/fleet.ts';
import type { RetireReason } from '../model/disruption.ts';
import { contentHash } from '../model/hash.ts';
import { LABEL } from '../model/names.ts';
import type { InterruptionKind } from '../protocol/retire.ts';
import { drainOrder } from './drains.ts';
import type { LedgerEvent } from './events.ts';
import { holdAfterReclaim } from './holds.ts';
import { mayHoldWorkloads } from './joining.ts';
import { type Context, inOrder, type Ledger, type NewNode } from './state.ts';
import { SECOND_MS } from './time.ts';

interface Departure {
  readonly reason: RetireReason;
  readonly why: string;
  /** The drain begins now, without waiting for room. */
  readonly atOnce: boolean;
  readonly doomed: boolean;
  readonly forceAfterMs?: number;
}

const interrupted = { reason: 'Interrupted', doomed: true } as const;

const DEPARTURES: Readonly<Record<Exclude<InterruptionKind, 'terminated'>, Departure>> = {
  // EC2 gives two minutes, and a pod's default grace period is 30 s.
  'spot-warning': { ...interrupted, why: 'EC2 is reclaiming it', atOnce: true, forceAfterMs: 80 * SECOND_MS },
  stopped: { ...interrupted, why: 'its instance was stopped', atOnce: true, forceAfterMs: 0 },
  'scheduled-change': { ...interrupted, why: 'AWS has scheduled it for maintenance', atOnce: false },
  rebalance: { ...interrupted, why: 'EC2 is likely to reclaim it', atOnce: false, doomed: false },
};
const DELETION: Departure = { reason: 'Deleted', why: 'its Node was deleted', atOnce: true, doomed: true };

function newNodeOf({ newNodes }: Ledger, instanceId: string): NewNode | undefined {
  return newNodes.find((node) => node.instanceId === instanceId);
}

/** It joins no other move: one that it was part of goes on without it. */
function retire(
  state: Ledger,
  instanceId: string,
  nodeName: string,
  departure: Departure,
  nowMs: number,
): LedgerEvent[] {
  const { reason, why, atOnce, doomed, forceAfterMs } = departure;
  const node = state.view.node.get(nodeName);
  const current = state.retiring.get(instanceId);
  const isUnderWay =
    current?.doomed &&
    (!atOnce || current.step === 'drain') &&
    !(forceAfterMs !== undefined && current.forceAtMs === undefined);
  if (!node || current?.step === 'terminate' || isUnderWay || (current && !doomed && !current.only)) return [];
  const moveId = `move-${contentHash([instanceId, nowMs, why])}`;
  const leaver = { instanceId, nodeName, pool: poolOf(node), doomed, expected: movablePods(state.view, nodeName) };
  const started: LedgerEvent = { type: 'MoveStarted', moveId, move: { reason, why }, nodes: [leaver] };
  return atOnce ? [started, drainOrder(state, instanceId, { ...leaver, reason }, nowMs, forceAfterMs)] : [started];
}

function depart(state: Ledger, instanceId: string, departure: Departure, nowMs: number): LedgerEvent[] {
  const known = state.instances.get(instanceId);
  if (known) return retire(state, instanceId, known.nodeName, departure, nowMs);
  const { id: nodeId, nodeName, phase } = newNodeOf(state, instanceId) ?? {};
  if (nodeId === undefined) return [];
  if (nodeName !== undefined && (phase !== 'registered' || mayHoldWorkloads(state.view, nodeName))) {
    return [{ type: 'NodeSettled', nodeId }, ...retire(state, instanceId, nodeName, departure, nowMs)];
  }
  return departure.atOnce ? [{ type: 'InstanceAbandoned', nodeId, instanceId, reason: departure.why }] : [];
}

function avoidOffering(state: Ledger, instanceId: string, nowMs: number): LedgerEvent[] {
  const node = state.view.node.get(state.instances.get(instanceId)?.nodeName ?? '');
  const offering = node ? offeringOf(node) : newNodeOf(state, instanceId);
  return offering ? holdAfterReclaim(state, offering, nowMs) : [];
}

/** EC2 does not wait for a current view, so neither does this. */
export function interrupt(state: Ledger, instanceId: string, kind: InterruptionKind, nowMs: number): LedgerEvent[] {
  if (kind === 'terminated') return noteTermination(state, instanceId);
  const avoided = kind === 'spot-warning' || kind === 'rebalance' ? avoidOffering(state, instanceId, nowMs) : [];
  return [...avoided, ...depart(state, instanceId, DEPARTURES[kind], nowMs)];
}

export function noteTermination(state: Ledger, instanceId: string): LedgerEvent[] {
  const nodeId = newNodeOf(state, instanceId)?.id;
  if (nodeId !== undefined) return [{ type: 'InstanceAbandoned', nodeId, instanceId, reason: 'it was terminated' }];
  return state.instances.has(instanceId) ? [{ type: 'InstanceTerminated', instanceId }] : [];
}

/** `kubectl delete node` drains it like any other. */
export function retireDeletedNodes(state: Ledger, { nowMs }: Context): LedgerEvent[] {
  const deleted = state.view.node.filter(({ deleting, labels }) => deleting && LABEL.launch in labels);
  return inOrder(deleted).flatMap(([, { instanceId }]) =>
    instanceId ? depart(state, instanceId, DELETION, nowMs) : [],
  );
}
