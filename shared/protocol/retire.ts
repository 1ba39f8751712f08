import * as z from 'zod';

/** `room`: until the evicted pods have somewhere Ready to go. `drained`: until pods and volumes are off the node. */
export const RetireStage = z.enum(['room', 'drained']);
export type RetireStage = z.infer<typeof RetireStage>;

export const InterruptionKind = z.enum(['spot-warning', 'rebalance', 'scheduled-change', 'stopped', 'terminated']);
export type InterruptionKind = z.infer<typeof InterruptionKind>;

/** The input of a retire execution. */
export const RetireInput = z.object({ instanceId: z.string() });
export type RetireInput = z.infer<typeof RetireInput>;

/** After so long at one stage, the workflow ends without a word and keeps the instance. */
export const RETIRE_WAIT_SECONDS = 7 * 24 * 3600;

/** The error with which `schedule` ends a wait. */
export const CALLED_OFF = 'CalledOff';
