import { pendingGroups } from '../../shared/ledger/pending.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import type { Report } from '../../shared/protocol/commands.ts';
import type { Notice } from '../kube/events.ts';
import { RESOURCES } from '../kube/resources.ts';

/** More Events than this for one workload's cause tell nobody anything new. */
const MAX_PODS_PER_VERDICT = 100;

export type Verdict = Report['verdicts'][number];
type Launching = Report['launching'][number];

export interface Outlook {
  /** By pod key. Room is reserved by group and count, so which pod goes with which node is only a likely pairing. */
  readonly launching: ReadonlyMap<string, Launching>;
  /** The pending pods that each verdict is about. */
  readonly verdicts: ReadonlyMap<Verdict, readonly string[]>;
}

export function outlookOf(view: ClusterView, report: Report | undefined): Outlook {
  const taken = new Map<string, number>();
  const take = (group: string, count: number): readonly string[] => {
    const start = taken.get(group) ?? 0;
    taken.set(group, start + count);
    return (
      pendingGroups(view)
        .get(group)
        ?.keys.slice(start, start + count) ?? []
    );
  };
  const launching = (report?.launching ?? []).flatMap((node) =>
    node.reservations.flatMap(({ group, count }) => take(group, count).map((key) => [key, node] as const)),
  );
  const verdicts = (report?.verdicts ?? []).map(
    (verdict) => [verdict, verdict.groups.flatMap((group) => take(group, Infinity))] as const,
  );
  return { launching: new Map(launching), verdicts: new Map(verdicts) };
}

export function podNotices(view: ClusterView, { launching, verdicts }: Outlook): Notice[] {
  const about = (key: string): Notice['about'] => ({ resource: RESOURCES.pods, key, uid: view.pod.get(key)?.uid });
  const warnings = [...verdicts].flatMap(([{ state, message }, keys]) => {
    const reason = state === 'waiting' ? 'Waiting' : 'Quarantined';
    return keys
      .slice(0, MAX_PODS_PER_VERDICT)
      .map((key): Notice => ({ about: about(key), type: 'Warning', reason, message }));
  });
  const launches = Array.from(launching, ([key, { id, instanceType, capacityType, zone, pool }]): Notice => {
    const message = `Joinery is launching ${id} (${capacityType} ${instanceType} in ${zone}, pool ${pool}) with room for this pod.`;
    return { about: about(key), type: 'Normal', reason: 'Launching', message };
  });
  return [...warnings, ...launches];
}
