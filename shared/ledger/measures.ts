import { SECOND_MS } from '../model/time.ts';
import type { Ledger } from './state.ts';

export type Measures = Record<
  'QuarantinedPods' | 'PendingPods' | 'Nodes' | 'BlockedRepairs' | 'AgentSilenceSeconds',
  number
>;

export function measure({ verdicts, view, instances, newNodes, sync, review }: Ledger, nowMs: number): Measures {
  return {
    QuarantinedPods: verdicts.reduce((sum, { state, podCount }) => sum + (state === 'quarantined' ? podCount : 0), 0),
    PendingPods: view.unbound.count((pod) => pod.unschedulable !== undefined),
    BlockedRepairs: (review?.conditions ?? []).filter(
      ({ type, reason }) => type === 'DaemonSetRepair' && reason === 'Blocked',
    ).length,
    Nodes: instances.size + newNodes.size,
    AgentSilenceSeconds: Math.max(0, Math.round((nowMs - sync.observedAtMs) / SECOND_MS)),
  };
}
