import * as z from 'zod';

/** Why a node is removed. */
export const RetireReason = z.enum([
  'Empty',
  'Underutilized',
  'DaemonSetRepair',
  'Drifted',
  'Expired',
  'Unhealthy',
  'Interrupted',
  'Deleted',
]);
export type RetireReason = z.infer<typeof RetireReason>;

/** How many of a pool's nodes may be disrupted at once. */
export const Budget = z.object({
  nodes: z.number(),
  /** `nodes` is a percentage of the pool. */
  percent: z.boolean(),
  /** Empty means all. */
  reasons: z.array(z.enum(['Empty', 'Underutilized', 'Drifted'])),
  /** It applies for `durationMs` after each firing. Absent means always. */
  window: z.object({ cron: z.string(), durationMs: z.number(), timeZone: z.string() }).optional(),
});
export type Budget = z.infer<typeof Budget>;

export const DisruptionPolicy = z.object({
  consolidation: z.enum(['WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced']),
  /** Null is `Never`, here and in `expireAfterMs`. */
  consolidateAfterMs: z.number().nullable(),
  expireAfterMs: z.number().nullable(),
  /** After this long, a drain deletes the pods that are left, whatever protects them. */
  terminationGraceMs: z.number().optional(),
  budgets: z.array(Budget),
});
export type DisruptionPolicy = z.infer<typeof DisruptionPolicy>;

export const Pause = z.object({ launches: z.boolean(), disruption: z.boolean(), by: z.string() });
export type Pause = z.infer<typeof Pause>;

/** How far the agent has got with a node's retirement. */
export const Retirement = z.object({
  /** `refused`: the live recheck found a reason not to begin, and nothing was evicted. */
  stage: z.enum(['tainted', 'refused', 'evicting', 'drained', 'detached']),
  /** The id of the move that it belongs to. */
  moveId: z.string(),
  /** What holds it up, as a sentence. */
  blocker: z.string().optional(),
});
export type Retirement = z.infer<typeof Retirement>;
