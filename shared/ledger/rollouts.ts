import type { PoolCondition, RolloutStage } from '../disruption/types.ts';
import type { RetireReason } from '../model/disruption.ts';
import { contentHash } from '../model/hash.ts';
import { HOUR_MS } from '../model/time.ts';
import { classStatusOf } from './classes.ts';
import { templateOf } from './drift.ts';
import type { MoveRecord, Rollout } from './move-state.ts';
import type { Ledger } from './state.ts';

const ROLLED_OUT = ['Drifted', 'DaemonSetRepair'] as const;
/** The cause may have been outside the pool, so a halted rollout tries one more canary now and then. */
const HALT_MS = 12 * HOUR_MS;

/** What a rollout rolls out. When that changes, it needs a new canary. */
function basisOf(state: Ledger, poolName: string, reason: RetireReason): string {
  const { view } = state;
  if (reason === 'DaemonSetRepair') return contentHash(view.daemonSet.map(({ template }) => template).toObject());
  const pool = view.pool.get(poolName);
  const { images = [], subnets = [] } = classStatusOf(state).get(pool?.nodeClass ?? '') ?? {};
  return contentHash([
    templateOf(view, poolName),
    pool?.requirements,
    images.toSorted(),
    subnets.map(({ id }) => id).sort(),
  ]);
}

function outcomeOf(state: Ledger, pool: string, reason: RetireReason): Rollout | undefined {
  const rollout = state.rollouts.get(`${pool}/${reason}`);
  return rollout?.basis === (rollout && basisOf(state, pool, reason)) ? rollout : undefined;
}

export function rolloutStage(state: Ledger, pool: string, reason: RetireReason, nowMs: number): RolloutStage {
  if (!ROLLED_OUT.some((one) => one === reason)) return 'wide';
  // The old node of a canary is gone before its replacement is proven, and no second canary may start in between.
  const isBeingTried = state.moves.some(({ canaryOf }) => canaryOf?.key === `${pool}/${reason}`);
  const outcome = outcomeOf(state, pool, reason);
  if (isBeingTried || (outcome?.failure && nowMs - outcome.atMs < HALT_MS)) return 'halted';
  return outcome && !outcome.failure ? 'wide' : 'canary';
}

export function canaryOf(state: Ledger, pool: string, reason: RetireReason, nowMs: number): MoveRecord['canaryOf'] {
  if (rolloutStage(state, pool, reason, nowMs) !== 'canary') return undefined;
  return { key: `${pool}/${reason}`, basis: basisOf(state, pool, reason) };
}

/** While a new image has failed its canary, the pool's launches use the images that its nodes in service have. */
export function lastGoodImages(state: Ledger, poolName: string): string[] | undefined {
  if (!outcomeOf(state, poolName, 'Drifted')?.failure) return undefined;
  const selected = classStatusOf(state).get(state.view.pool.get(poolName)?.nodeClass ?? '')?.images ?? [];
  // An image is only known to work with the family and user data that it was launched with.
  const template = templateOf(state.view, poolName);
  const origins = [...state.instances.values()].flatMap(({ origin }) =>
    origin?.pool === poolName && origin.template === template ? [origin] : [],
  );
  const older = origins.flatMap(({ imageId }) => (imageId && !selected.includes(imageId) ? [imageId] : []));
  return older.length > 0 ? [...new Set(older)].sort() : undefined;
}

/** What the log knows of a pool's rollouts takes the place of what `consolidate` could only guess. */
export function rolloutConditions(state: Ledger, pool: string): Omit<PoolCondition, 'pool'>[] {
  const known = ROLLED_OUT.flatMap((type) => {
    const trial = state.moves.find(({ canaryOf }) => canaryOf?.key === `${pool}/${type}`);
    if (trial) return [{ type, reason: 'Canary', message: `One node goes first: ${trial.why}` }];
    const { failure } = outcomeOf(state, pool, type) ?? {};
    return failure ? [{ type, reason: 'Halted', message: `The canary failed: ${failure}` }] : [];
  });
  const reviewed = (state.review?.conditions ?? []).filter(
    (condition) => condition.pool === pool && !known.some(({ type }) => type === condition.type),
  );
  return [...known, ...reviewed.map(({ type, reason, message }) => ({ type, reason, message }))];
}
