import { contentHash } from '../model/hash.ts';
import { backoffMs, HOUR_MS, MINUTE_MS, SECOND_MS } from '../model/time.ts';
import type { Hold } from '../planner/types.ts';
import type { FleetResult, LaunchRequest } from '../protocol/launch.ts';
import type { LedgerEvent } from './events.ts';
import { type Context, type HoldRecord, hasReached, inOrder, type Ledger, type NewNode } from './state.ts';

type Scope = Pick<HoldRecord, 'pool' | 'instanceType' | 'zone' | 'capacityType' | 'code'>;
type FleetError = FleetResult['errors'][number];

const PAUSES: Readonly<Record<HoldRecord['code'], { firstMs: number; longestMs: number }>> = {
  'no-capacity': { firstMs: 3 * MINUTE_MS, longestMs: 3 * MINUTE_MS },
  reclaimed: { firstMs: 15 * MINUTE_MS, longestMs: 15 * MINUTE_MS },
  'launch-failing': { firstMs: 10 * SECOND_MS, longestMs: 5 * MINUTE_MS },
  'nodes-not-joining': { firstMs: 5 * MINUTE_MS, longestMs: 2 * HOUR_MS },
};

function holdKey({ code, pool, instanceType, zone, capacityType }: Scope): string {
  return [code, pool, instanceType, zone, capacityType].join('/');
}

function configurationOf({ view }: Ledger, poolName: string): string {
  const pool = view.pool.get(poolName);
  return contentHash([pool, view.nodeClass.get(pool?.nodeClass ?? '')]);
}

function place(state: Ledger, scope: Scope, reason: string, nowMs: number): LedgerEvent[] {
  const key = holdKey(scope);
  const previous = state.holds.get(key);
  // Failures of launches that were already under way belong to the round that placed the hold.
  if (previous && nowMs < previous.untilMs) return [];
  const failures = (previous?.failures ?? 0) + 1;
  const { firstMs, longestMs } = PAUSES[scope.code];
  const untilMs = nowMs + backoffMs(failures, firstMs, longestMs);
  const blamed = scope.pool === undefined ? {} : { blamed: configurationOf(state, scope.pool) };
  return [{ type: 'HoldPlaced', key, hold: { ...scope, ...blamed, reason, failures, placedAtMs: nowMs, untilMs } }];
}

function scopesOf({ code, instanceType }: FleetError, request: LaunchRequest): Scope[] {
  const { pool, zone, capacityType } = request;
  switch (code) {
    case 'InsufficientInstanceCapacity':
    case 'UnfulfillableCapacity':
    case 'Unsupported':
      return (instanceType ? [instanceType] : request.instanceTypes).map((type) => ({
        code: 'no-capacity',
        instanceType: type,
        zone,
        capacityType,
      }));
    case 'VcpuLimitExceeded':
    case 'MaxSpotInstanceCountExceeded':
    case 'MaxFleetCountExceeded':
      return [{ code: 'no-capacity', pool, capacityType }];
    case 'Joinery.NoImage':
    case 'Joinery.UnknownType':
      return [{ code: 'no-capacity', pool, instanceType }];
    case 'InsufficientFreeAddressesInSubnet':
      return [{ code: 'no-capacity', pool, zone }];
    case 'AuthFailure.ServiceLinkedRoleCreationNotPermitted':
      return [{ code: 'no-capacity', capacityType: 'spot' }];
    default:
      return [{ code: 'launch-failing', pool }];
  }
}

/** A shortfall always holds the launch's first choice, so that the same request is not planned again at once. */
export function holdsAfterAnswer(
  state: Ledger,
  request: LaunchRequest,
  result: FleetResult,
  nowMs: number,
): LedgerEvent[] {
  if (result.instances.length >= request.count) {
    const key = holdKey({ code: 'launch-failing', pool: request.pool });
    return state.holds.has(key) ? [{ type: 'HoldLifted', key }] : [];
  }
  const [firstChoice] = request.instanceTypes;
  const blame = (error: FleetError): { scope: Scope; reason: string }[] =>
    scopesOf(error, request).map((scope) => ({ scope, reason: `EC2 answered ${error.code}: ${error.message}` }));
  const blames = result.errors.flatMap(blame);
  if (!blames.some(({ scope }) => (scope.instanceType ?? firstChoice) === firstChoice)) {
    const message = 'fewer instances were launched than asked for';
    blames.push(...blame({ code: 'UnfulfillableCapacity', message, instanceType: firstChoice }));
  }
  const distinct = new Map(blames.map((entry) => [holdKey(entry.scope), entry]));
  return [...distinct.values()].flatMap(({ scope, reason }) => place(state, scope, reason, nowMs));
}

/** Blames the zone while the pool's nodes join in other zones, and otherwise the pool. Never the pods. */
export function holdAfterFailedBoot(state: Ledger, node: NewNode, reason: string, nowMs: number): LedgerEvent[] {
  const { pool, zone } = node;
  const lastOpenedAtMs = (inZone: string): number => state.openedAtMs.get(`${pool}/${inZone}`, -Infinity);
  if (lastOpenedAtMs(zone) >= node.plannedAtMs) {
    // Others like it work, so this is one bad machine or one bad type.
    return place(state, { code: 'nodes-not-joining', pool, zone, instanceType: node.instanceType }, reason, nowMs);
  }
  const othersJoin = state.openedAtMs.some((atMs, key) => key.startsWith(`${pool}/`) && atMs >= node.plannedAtMs);
  return place(state, { code: 'nodes-not-joining', pool, ...(othersJoin && { zone }) }, reason, nowMs);
}

export function holdAfterReclaim(
  state: Ledger,
  { instanceType, zone }: Omit<Scope, 'code'>,
  nowMs: number,
): LedgerEvent[] {
  const reason = `EC2 has lately been reclaiming spot ${instanceType} in ${zone}`;
  return place(state, { code: 'reclaimed', instanceType, zone, capacityType: 'spot' }, reason, nowMs);
}

function covers(hold: HoldRecord, node: NewNode): boolean {
  const fields = ['pool', 'instanceType', 'zone', 'capacityType'] as const;
  return fields.every((field) => hold[field] === undefined || hold[field] === node[field]);
}

function isOver(state: Ledger, hold: HoldRecord, nowMs: number): boolean {
  if (hold.pool !== undefined && hold.blamed !== configurationOf(state, hold.pool)) return true;
  if (hold.code === 'no-capacity' || hold.code === 'reclaimed') return nowMs >= hold.untilMs;
  const probeOpened = state.newNodes.some(
    (node) => hasReached(node, 'holding') && node.plannedAtMs > hold.placedAtMs && covers(hold, node),
  );
  return probeOpened || nowMs - hold.untilMs > 24 * HOUR_MS;
}

export function liftHolds(state: Ledger, { nowMs }: Context): LedgerEvent[] {
  return inOrder(state.holds)
    .filter(([, hold]) => isOver(state, hold, nowMs))
    .map(([key]) => ({ type: 'HoldLifted', key }));
}

/** After its pause, a hold on nodes that do not join lets one probe through at a time. */
export function activeHolds(state: Ledger, nowMs: number): Hold[] {
  return inOrder(state.holds).flatMap(([, hold]): Hold[] => {
    if (nowMs < hold.untilMs) return [{ ...hold, newNodes: 0 }];
    if (hold.code !== 'nodes-not-joining') return [];
    const isProbing = state.newNodes.some((node) => !hasReached(node, 'holding') && covers(hold, node));
    return [{ ...hold, newNodes: isProbing ? 0 : 1 }];
  });
}
