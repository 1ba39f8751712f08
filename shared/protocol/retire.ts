import * as z from 'zod';

/** `room`: until the evicted pods have somewhere Ready to go. `drained`: until pods and volumes are off the node. */
export const RetireStage = z.enum(['room', 'drained']);
export type RetireStage = z.infer<typeof RetireStage>;

export const InterruptionKind = z.enum(['spot-warning', 'rebalance', 'scheduled-change', 'stopped', 'terminated']);
export type InterruptionKind = z.infer<typeof InterruptionKind>;
