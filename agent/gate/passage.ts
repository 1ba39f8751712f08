import type { ClusterView } from '../../shared/model/cluster-view.ts';
import type { Node } from '../../shared/model/nodes.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { STAGE_DEADLINE_SECONDS } from '../../shared/protocol/launch.ts';
import type { Job } from './node-patches.ts';
import { type Lack, missingDaemons, missingDevices, startupTaints } from './readiness.ts';

/** With the rest of the gate, a DaemonSet then delays a node by under a minute. */
const DAEMON_PATIENCE_MS = 55 * SECOND_MS;
const COMPLAIN_AFTER_MS = 2 * MINUTE_MS;
/** A broken node stays gated past the control plane's deadline, so that the node is blamed and not its pods. */
const EXPIRY_MS = STAGE_DEADLINE_SECONDS.opened * SECOND_MS + 5 * MINUTE_MS;
const SETTLE_MS = SECOND_MS;
const LONGEST_STORM_WAIT_MS = 30 * SECOND_MS;
const HOLD_MS = 90 * SECOND_MS;
const LONGEST_HOLD_MS = 5 * MINUTE_MS;

const LACKS: Readonly<Record<Lack, string>> = {
  absent: 'it made no pod within a minute',
  blocked: 'it is making no pods',
  unbound: 'its pod was not scheduled within a minute',
  'no-room': 'its pod does not fit',
};

/** When a node reached each point of the gate, as far as this agent has seen. */
export interface Passage {
  /** It became Ready and free of startup taints. Only then are most DaemonSets' pods made. */
  readonly bootedAtMs?: number;
  readonly preparedAtMs?: number;
}

export interface Complaint {
  readonly reason: string;
  readonly message: string;
}

export interface Review {
  readonly passage: Passage;
  readonly state: 'waiting' | 'prepared' | 'expired';
  readonly complaints: readonly Complaint[];
  /** DaemonSets that have run out of time to make a pod. */
  readonly blamed: readonly string[];
}

function waiting(passage: Passage, job: Job, nowMs: number, complaint: Complaint): Review {
  const waitedMs = nowMs - job.startedAtMs;
  const complaints = waitedMs >= COMPLAIN_AFTER_MS ? [complaint] : [];
  return { passage, state: waitedMs >= EXPIRY_MS ? 'expired' : 'waiting', complaints, blamed: [] };
}

function bootProblem(node: Node, job: Job): Complaint | undefined {
  if (!node.ready) return { reason: 'WaitingForReady', message: 'The node stays gated until it is Ready.' };
  const taints = startupTaints(node, job.taints);
  if (taints.length === 0) return undefined;
  return {
    reason: 'StartupTaintRemains',
    message: `The node stays gated while it has the taint ${taints.join(', ')}.`,
  };
}

/** Whether a cordoned node is ready for its pods, and if not, what to say about it. */
export function review(
  view: ClusterView,
  { name, node, job }: { name: string; node: Node; job: Job },
  before: Passage,
  nowMs: number,
): Review {
  const problem = bootProblem(node, job);
  if (problem) return waiting({}, job, nowMs, problem);

  const { bootedAtMs = nowMs, preparedAtMs = nowMs } = before;
  const isPrepared = before.preparedAtMs !== undefined;
  const daemons = isPrepared ? [] : missingDaemons(view, name, node, job.taints);
  if (daemons.some(({ lack }) => lack === 'absent' || lack === 'unbound') && nowMs - bootedAtMs < DAEMON_PATIENCE_MS) {
    return { passage: { bootedAtMs }, state: 'waiting', complaints: [], blamed: [] };
  }
  const blamed = daemons.filter(({ lack }) => lack === 'absent').map(({ key }) => key);
  const devices = missingDevices(view, name, node, job.reservations);
  if (devices.length > 0) {
    const message = `The node stays gated until it registers ${devices.join(', ')}.`;
    return { ...waiting({ bootedAtMs }, job, nowMs, { reason: 'WaitingForDevices', message }), blamed };
  }
  const message = `The node goes on without ${daemons.map(({ key, lack }) => `${key} (${LACKS[lack]})`).join(', ')}.`;
  const complaints = daemons.length > 0 ? [{ reason: 'DaemonSetPodMissing', message }] : [];
  return { passage: { bootedAtMs, preparedAtMs }, state: 'prepared', complaints, blamed };
}

/** A node waits for pods that cannot be placed yet only while some keep arriving, and never for long. */
export function isPatient(preparedAtMs: number, lastBindMs: number, nowMs: number): boolean {
  return nowMs - Math.max(preparedAtMs, lastBindMs) < HOLD_MS && nowMs - preparedAtMs < LONGEST_HOLD_MS;
}

/**
 * The scheduler's cache must hold our binds before the node opens, or it gives their room away and the kubelet rejects
 * a pod. That cache falls behind while binds pour in, so a node also waits for those on other nodes to end.
 */
export function mayOpenAtMs(lastBindHereMs: number, lastBindAnywhereMs: number): number {
  return Math.min(Math.max(lastBindHereMs, lastBindAnywhereMs), lastBindHereMs + LONGEST_STORM_WAIT_MS) + SETTLE_MS;
}
