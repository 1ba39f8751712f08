import { adoptNodes } from './adoption.ts';
import { trackClasses } from './classes.ts';
import type { LedgerEvent } from './events.ts';
import { fold } from './evolve.ts';
import { liftHolds } from './holds.ts';
import { retireDeletedNodes } from './interruptions.ts';
import { abandonDeletedNodes, abandonFailedNodes, followNewNodes } from './joining.ts';
import { retrySilentLaunches } from './launches.ts';
import { judgeOpenedNodes } from './outcomes.ts';
import { provision } from './provision.ts';
import { endMoves, followRetirements } from './retirements.ts';
import type { Context, Ledger } from './state.ts';
import { clearSuspects } from './suspects.ts';
import { isCurrent } from './sync.ts';

/** Each stage sees what those before it decided. */
const STAGES: readonly ((state: Ledger, context: Context) => LedgerEvent[])[] = [
  trackClasses,
  retrySilentLaunches,
  followNewNodes,
  liftHolds,
  abandonFailedNodes,
  abandonDeletedNodes,
  adoptNodes,
  retireDeletedNodes,
  followRetirements,
  endMoves,
  judgeOpenedNodes,
  clearSuspects,
  provision,
];

export function decide(state: Ledger, context: Context): LedgerEvent[] {
  if (!isCurrent(state.sync, context.nowMs)) return [];
  let current = state;
  return STAGES.flatMap((stage) => {
    const events = stage(current, context);
    current = fold(current, { atMs: context.nowMs, events });
    return events;
  });
}
