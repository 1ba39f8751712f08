import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { DEFAULT_SCHEDULER } from '../../shared/model/names.ts';
import type { Pod } from '../../shared/model/pods.ts';

/** What the gate may do with a pending pod. `wait`: the scheduler has not tried it yet. */
export type Route = 'bind' | 'nominate' | 'wait' | 'leave';

/** The reasons of kube-scheduler's filters that `liveChecker` applies too. */
const KNOWN_REASONS = [
  /^Insufficient \S+$/,
  /^Too many pods$/,
  /^node\(s\) were unschedulable$/,
  /^node\(s\) had untolerated taint(\(s\)| \{[^}]*\})$/,
  /^node\(s\) didn't match Pod's node affinity\/selector$/,
  /^node\(s\) didn't satisfy plugin\(s\) \[NodeAffinity\]$/,
  /^node\(s\) didn't have free ports for the requested pod ports$/,
  /^node\(s\) didn't match pod topology spread constraints( \(missing required label\))?$/,
  /^node\(s\) didn't match pod (anti-)?affinity rules$/,
  /^node\(s\) didn't satisfy existing pods anti-affinity rules$/,
  /^node\(s\) (had volume node affinity conflict|didn't match PersistentVolume's node affinity)$/,
  /^node\(s\) exceed max volume count$/,
];

const NO_NODES = 'no nodes available to schedule pods';
/** After the filters' reasons come those of the attempts to make room, which say nothing about rules. */
const FILTER_REASONS = /^0\/\d+ nodes are available: (.*?)\.(?: (?:no new claims to deallocate|preemption:).*)?$/s;

/** An unknown reason means a rule that we cannot check, so a bind might break it. */
export function hasOnlyKnownReasons(message: string): boolean {
  if (message === NO_NODES) return true;
  const reasons = FILTER_REASONS.exec(message)?.[1]?.split(', ');
  return reasons?.every((reason) => KNOWN_REASONS.some((known) => known.test(reason.replace(/^\d+ /, '')))) ?? false;
}

export function routeOf(view: ClusterView, pod: Pod, mayBind: boolean): Route {
  const shape = view.shape.get(pod.shape);
  if (shape?.schedulerName !== DEFAULT_SCHEDULER || shape.schedulingGates.length > 0) return 'leave';
  if (pod.unschedulable === undefined) return 'wait';
  // Only the scheduler starts a volume's provisioning or allocates a device.
  const needsScheduler = shape.resourceClaims.length > 0 || pod.claims?.some((key) => !view.claim.get(key)?.volume);
  return mayBind && !needsScheduler && hasOnlyKnownReasons(pod.unschedulable) ? 'bind' : 'nominate';
}
