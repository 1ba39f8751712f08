import { pendingGroups } from '../../shared/ledger/pending.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { getOrCreate } from '../../shared/model/collections.ts';
import type { NodeStatus } from './joinery-nodes.ts';
import type { Outlook } from './pod-notices.ts';

export interface PendingPods {
  /** `unplanned` until the control plane has said anything about them. */
  readonly state: 'launching' | 'waiting' | 'quarantined' | 'unplanned';
  /** The code of the verdict, where there is one. */
  readonly reason: string;
  count: number;
  oldestCreatedMs: number;
}

/** What a leading agent knows, for its metrics. */
export interface LeaderStatus {
  readonly pending: readonly PendingPods[];
  readonly fleet: readonly NodeStatus[];
  readonly unreadableObjects: number;
  readonly unacknowledgedBatches: number;
  readonly lastAcknowledgedMs: number | undefined;
  readonly observedAtMs: number;
}

export interface AgentStatus {
  readonly leading: boolean;
  /** Absent on a standby, and on a leader that is still listing the cluster. */
  readonly cluster: LeaderStatus | undefined;
}

/** Counts the pods that the scheduler has found no node for. */
export function pendingPods(
  view: ClusterView,
  outlook: Outlook,
  createdMs: ReadonlyMap<string, number>,
): PendingPods[] {
  const verdicts = new Map([...outlook.verdicts].flatMap(([verdict, keys]) => keys.map((key) => [key, verdict])));
  const tallies = new Map<string, PendingPods>();
  for (const key of [...pendingGroups(view).values()].flatMap(({ keys }) => keys)) {
    if (view.unbound.get(key)?.unschedulable === undefined) continue;
    const verdict = verdicts.get(key);
    const state = verdict?.state ?? (outlook.launching.has(key) ? 'launching' : 'unplanned');
    const reason = verdict?.code ?? '';
    const empty: PendingPods = { state, reason, count: 0, oldestCreatedMs: Infinity };
    const tally = getOrCreate(tallies, `${state}/${reason}`, () => empty);
    tally.count++;
    tally.oldestCreatedMs = Math.min(tally.oldestCreatedMs, createdMs.get(key) ?? Infinity);
  }
  return [...tallies.values()];
}
